"""What several hosts need: their processes, their locks and the home that they share. SQLite uses files."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    if op.get_bind().dialect.name == "sqlite":
        return
    op.create_table(
        "cluster_process",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("host", sa.String, nullable=False),
        sa.Column("pid", sa.Integer, nullable=False),
        sa.Column("lease", sa.Interval, nullable=False),
        sa.Column("renewed", sa.DateTime(timezone=True), nullable=False),
        sa.Column("unbroken_since", sa.DateTime(timezone=True), nullable=False),
    )
    op.create_table(
        "cluster_lock",
        sa.Column("name", sa.String, primary_key=True),
        sa.Column(
            "process", sa.String, sa.ForeignKey("cluster_process.id", ondelete="CASCADE"), nullable=False
        ),
        sa.Column("token", sa.String, nullable=False),
    )
    op.create_table(
        "cluster_home",
        sa.Column("token", sa.String, primary_key=True),
        sa.Column("path", sa.String, nullable=False),
    )
