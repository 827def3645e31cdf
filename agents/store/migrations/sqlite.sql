CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL,
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0005');
CREATE TABLE digest_bookmark (
	channel VARCHAR NOT NULL,
	day DATE NOT NULL,
	cursor JSON NOT NULL,
	PRIMARY KEY (channel)
);
CREATE TABLE filehash (
	path VARCHAR NOT NULL,
	stamp VARCHAR NOT NULL,
	sha256 VARCHAR NOT NULL,
	PRIMARY KEY (path)
);
CREATE TABLE handled (
	"key" VARCHAR NOT NULL,
	run_id VARCHAR NOT NULL,
	PRIMARY KEY ("key"),
	FOREIGN KEY(run_id) REFERENCES run (id)
);
CREATE TABLE modelcall (
	id INTEGER NOT NULL,
	run_id VARCHAR NOT NULL,
	"key" VARCHAR NOT NULL,
	model VARCHAR NOT NULL,
	stop_reason VARCHAR NOT NULL,
	reply VARCHAR NOT NULL,
	input_tokens INTEGER NOT NULL,
	cache_write_tokens INTEGER NOT NULL,
	cache_read_tokens INTEGER NOT NULL,
	output_tokens INTEGER NOT NULL,
	cost_usd FLOAT NOT NULL,
	made_at FLOAT NOT NULL,
	PRIMARY KEY (id),
	FOREIGN KEY(run_id) REFERENCES run (id)
);
CREATE TABLE run (
	id VARCHAR NOT NULL,
	parent_id VARCHAR,
	is_rerun BOOLEAN NOT NULL,
	question VARCHAR NOT NULL,
	source VARCHAR NOT NULL,
	seed BIGINT NOT NULL,
	uses_model BOOLEAN NOT NULL,
	asker VARCHAR NOT NULL,
	audience VARCHAR NOT NULL,
	channel VARCHAR NOT NULL,
	thread VARCHAR NOT NULL,
	owner VARCHAR,
	status VARCHAR NOT NULL,
	version INTEGER NOT NULL,
	revision INTEGER NOT NULL,
	progress FLOAT NOT NULL,
	activity VARCHAR NOT NULL,
	brief JSON NOT NULL,
	profile JSON,
	clarification JSON,
	"plan" JSON,
	decisions JSON NOT NULL,
	answer JSON,
	failure VARCHAR NOT NULL,
	fault VARCHAR NOT NULL,
	cost_usd FLOAT NOT NULL,
	extensions INTEGER NOT NULL,
	allowance_usd FLOAT NOT NULL,
	created_at FLOAT NOT NULL,
	approved_at FLOAT,
	decided_by VARCHAR NOT NULL,
	ended_at FLOAT,
	PRIMARY KEY (id),
	FOREIGN KEY(parent_id) REFERENCES run (id)
);
CREATE TABLE slack_inbox (
	id INTEGER NOT NULL,
	"key" VARCHAR NOT NULL,
	channel VARCHAR NOT NULL,
	thread VARCHAR NOT NULL,
	event JSON,
	pending BOOLEAN NOT NULL,
	attempts INTEGER NOT NULL,
	due FLOAT NOT NULL,
	PRIMARY KEY (id),
	UNIQUE ("key")
);
CREATE TABLE slack_listening (
	team VARCHAR NOT NULL,
	began FLOAT NOT NULL,
	heard_until FLOAT NOT NULL,
	PRIMARY KEY (team)
);
CREATE TABLE slack_outbox (
	id INTEGER NOT NULL,
	subject VARCHAR NOT NULL,
	slot VARCHAR NOT NULL,
	channel VARCHAR NOT NULL,
	thread VARCHAR NOT NULL,
	content JSON NOT NULL,
	pending BOOLEAN NOT NULL,
	mark VARCHAR NOT NULL,
	slack_id VARCHAR NOT NULL,
	in_doubt BOOLEAN NOT NULL,
	attempts INTEGER NOT NULL,
	due FLOAT NOT NULL,
	failure VARCHAR NOT NULL,
	PRIMARY KEY (id),
	UNIQUE (subject, slot)
);
CREATE TABLE slack_watch (
	run_id VARCHAR NOT NULL,
	shown INTEGER NOT NULL,
	PRIMARY KEY (run_id),
	FOREIGN KEY(run_id) REFERENCES run (id)
);
CREATE INDEX ix_modelcall_run_id ON modelcall (run_id);
CREATE INDEX ix_run_created_at ON run (created_at);
CREATE INDEX ix_run_status ON run (status);
CREATE INDEX ix_run_thread ON run (thread);
CREATE INDEX ix_slack_inbox_pending ON slack_inbox (pending);
CREATE INDEX ix_slack_inbox_thread ON slack_inbox (thread);
CREATE INDEX ix_slack_outbox_pending ON slack_outbox (pending);
