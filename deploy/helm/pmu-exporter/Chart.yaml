apiVersion: v2
name: pmu-exporter
description: Prometheus exporter for CPU performance counters
type: application
version: 0.3.0
appVersion: 0.3.0
