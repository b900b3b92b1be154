FROM python:3.11-slim AS build
WORKDIR /src
COPY pyproject.toml requirements.lock README.md ./
COPY common common
COPY ingestor ingestor
COPY querier querier
COPY skidway skidway
COPY deploy/kubernetes deploy/kubernetes
RUN python -m venv /opt/skidway
RUN /opt/skidway/bin/pip install --no-cache-dir --constraint requirements.lock '.[iceberg,operator]'

FROM python:3.11-slim
COPY --from=build /opt/skidway /opt/skidway
RUN install -d -o 10001 -g 10001 /var/lib/skidway
ENV HOME=/var/lib/skidway
ENV PATH=/opt/skidway/bin:$PATH
USER 10001:10001
WORKDIR /var/lib/skidway
VOLUME /var/lib/skidway
EXPOSE 8000
ENTRYPOINT ["skidway"]
CMD ["local-store"]
