# From the repository's root:
#   docker build -f deploy/Dockerfile -t gannet .
#   docker run -e GANNET_TOKEN -p 127.0.0.1:8470:8470 -v gannet:/var/lib/gannet gannet

FROM rust:1.100-trixie AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked -p gannet

FROM debian:trixie-slim
RUN install -d -o 65532 -g 65532 /var/lib/gannet
COPY --from=build /source/target/release/gannet /usr/local/bin/gannet
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
USER 65532:65532
ENV STATE_DIRECTORY=/var/lib/gannet
VOLUME /var/lib/gannet
EXPOSE 8470
ENTRYPOINT ["gannet"]
CMD ["serve", "--listen", "0.0.0.0:8470"]
