# deploy/release.sh defines pmu_version, and lays out the files under pmu_root.

# The files are finished, and may be another architecture's.
%define __os_install_post %{nil}
%define _build_id_links none
%define _build_name_fmt %%{NAME}-%%{VERSION}-%%{RELEASE}.%%{ARCH}.rpm
# Hosts in FIPS mode refuse weaker digests than SHA-256, which is number 8.
%define _binary_filedigest_algorithm 8

Name: pmu-exporter
Version: %{pmu_version}
Release: 1
Summary: Prometheus exporter for CPU performance counters
License: See /usr/share/doc/pmu_exporter/NOTICES
AutoReqProv: no
Requires(pre): /usr/sbin/useradd

%description
Counts for CPUs, threads, cgroups, uncore units and code regions, with ratios such
as IPC and cycles per packet. Includes the probe library.

%install
cp -a %{pmu_root}/. %{buildroot}

%pre
id pmu-exporter >/dev/null 2>&1 ||
  useradd --system --user-group --home-dir /nonexistent --shell /sbin/nologin pmu-exporter

# As is the custom with rpm, a first install does not start the service.
%post
ldconfig || true
if [ -d /run/systemd/system ]; then
  systemctl daemon-reload && systemctl try-restart pmu_exporter.service || true
fi

# The argument is the number of versions that stay installed.
%preun
if [ "$1" = 0 ] && [ -d /run/systemd/system ]; then
  systemctl disable --now pmu_exporter.service || true
fi

%postun
ldconfig || true

%files
%config(noreplace) /etc/default/pmu_exporter
%config(noreplace) /etc/pmu_exporter
/usr/bin/pmu_exporter
/usr/include/pmu_probe.h
/usr/lib/cmake/pmuprobe
/usr/lib/libpmuprobe.*
/usr/lib/pkgconfig/pmuprobe.pc
/usr/lib/systemd/system/pmu_exporter.service
/usr/lib/sysusers.d/pmu_exporter.conf
/usr/share/bash-completion/completions/pmu_exporter
/usr/share/doc/pmu_exporter
/usr/share/man/man1/pmu_exporter.1.gz
/usr/share/pmu_exporter
