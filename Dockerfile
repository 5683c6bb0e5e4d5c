ARG BASE=debian:12-slim

FROM ${BASE} AS build
WORKDIR /src
COPY deploy/packages.sh deploy/
RUN bash -c 'source deploy/packages.sh && install_packages "${BUILD_PACKAGES[@]}" dpkg-dev'
COPY . .
RUN cmake --preset release && cmake --build build --target pmu_exporter && strip build/pmu_exporter
# The packages that the program needs have other names in each release of Debian.
RUN mkdir debian && touch debian/control && \
    dpkg-shlibdeps -O build/pmu_exporter | sed 's/^[^=]*=//' >build/depends

FROM ${BASE}
COPY --from=build /src/build/pmu_exporter /usr/bin/
COPY --from=build /src/build/depends /tmp/
# The capabilities are permitted but not effective, and the program raises those that it gets.
# Marked effective, it could not even start in a container that lacks them.
RUN apt-get update -qq && \
    apt-get satisfy -qq -y --no-install-recommends "$(cat /tmp/depends)" libpfm4 libcap2-bin && \
    setcap cap_perfmon,cap_sys_admin=p /usr/bin/pmu_exporter && \
    install -d -o 65534 -g 65534 /run/pmu_exporter && \
    apt-get clean && rm -rf /var/lib/apt/lists/* /tmp/depends
USER 65534:65534
EXPOSE 10180
HEALTHCHECK --interval=30s --timeout=5s CMD ["bash", "-c", \
  "exec 3<>/dev/tcp/127.0.0.1/${PMU_HEALTH_PORT:-10180} && printf 'GET /-/healthy HTTP/1.0\\r\\n\\r\\n' >&3 && grep -q Healthy <&3"]
ENTRYPOINT ["/usr/bin/pmu_exporter"]
