apiVersion: v2
name: pmu-exporter
description: Prometheus exporter for CPU performance counters
type: application
version: 0.1.0
appVersion: 0.1.0
