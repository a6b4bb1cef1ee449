#!/bin/sh
# For ports whose driver has DCB. Linux has no common setting for PFC's thresholds or its watchdog.
set -e
dcb app replace dev eth1 dscp-prio 26:3
dcb app replace dev eth1 dscp-prio 48:6
dcb pfc set dev eth1 prio-pfc all:off 3:on

dcb app replace dev eth2 dscp-prio 26:3
dcb app replace dev eth2 dscp-prio 48:6
dcb pfc set dev eth2 prio-pfc all:off 3:on

