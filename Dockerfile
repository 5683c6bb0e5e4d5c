# It needs BuildKit, buildah or Podman. Docker's legacy builder drops file capabilities when it copies.
ARG BASE=debian:12-slim

FROM ${BASE} AS build
WORKDIR /src
COPY deploy/packages.sh deploy/sources.sh deploy/
# The program holds this stage's glibc, so that gets Debian's fixes first.
RUN apt-get update -qq && apt-get upgrade -qq -y && apt-get install -qq -y libcap2-bin && deploy/sources.sh
COPY . .
RUN deploy/static/build.sh
# A container gets a capability only if it is granted and the file names it. They are permitted but
# not effective, and the program raises those that it gets. Marked effective, it could not even start
# in a container that lacks one.
RUN install -D -s build/pmu_exporter /image/usr/bin/pmu_exporter && \
    setcap cap_bpf,cap_dac_override,cap_dac_read_search,cap_perfmon,cap_sys_admin,cap_sys_ptrace=p /image/usr/bin/pmu_exporter && \
    install -D -m 644 build/NOTICES /image/usr/share/doc/pmu_exporter/NOTICES && \
    install -d -o 65534 -g 65534 /image/run/pmu_exporter

FROM scratch
COPY --from=build /image/ /
ENV PATH=/usr/bin
USER 65534:65534
EXPOSE 10180
HEALTHCHECK --interval=30s --timeout=5s CMD ["/usr/bin/pmu_exporter", "health"]
ENTRYPOINT ["/usr/bin/pmu_exporter"]
