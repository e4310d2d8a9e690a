apiVersion: v2
name: tigera-operator
version: v3.29.0
description: Stands in for the chart of Calico's operator in tests
