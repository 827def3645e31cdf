# docs/operations.md says how to run these images, and what bubblewrap needs inside them.
FROM python:3.11-slim-bookworm AS base

# The base image has no bytecode for the standard library, and the sandbox cannot write any.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install -y --no-install-recommends bubblewrap \
    && rm -rf /var/lib/apt/lists/* \
    && python -c "import compileall, sysconfig; compileall.compile_dir(sysconfig.get_path('stdlib'), quiet=2)" \
    && useradd --create-home --uid 1000 nissl \
    && install -d -o nissl -g nissl -m 700 /var/lib/nissl

WORKDIR /home/nissl
ENV NISSL_HOME=/var/lib/nissl
VOLUME /var/lib/nissl
HEALTHCHECK --interval=60s --timeout=30s --start-period=120s CMD ["nissl", "health"]
ENTRYPOINT ["nissl"]
CMD ["serve"]


# With the pretrained models, on x86-64. Torch brings CUDA's libraries, and the host's container toolkit the driver.
FROM base AS cuda
RUN --mount=type=bind,target=/src \
    pip install --no-cache-dir -c /src/requirements-models.lock "/src[genes,models]"
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility
USER 1000


# Without torch. It comes last, so that it is the default.
FROM base AS cpu
RUN --mount=type=bind,target=/src \
    pip install --no-cache-dir -c /src/requirements.lock "/src[genes]"
USER 1000
