# docs/server/hosting.md says how to run it.

FROM rust:1.95-slim-bookworm AS build
WORKDIR /src
COPY . .
RUN cargo build --release --locked

FROM debian:bookworm-slim
# The certificates are for a cluster whose NATS server has a public one.
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /src/target/release/thinwire /usr/local/bin/
RUN useradd --uid 10001 --user-group --home-dir /data thinwire \
    && install -d -o thinwire -g thinwire -m 700 /data
USER 10001:10001
WORKDIR /data
VOLUME /data
ENV THINWIRE_DATA=/data THINWIRE_LISTEN=0.0.0.0:4444
# UDP is for WebTransport. Publish both: -p 4444:4444 -p 4444:4444/udp
EXPOSE 4444/tcp 4444/udp
ENTRYPOINT ["thinwire"]
