#!/bin/sh
# For ports whose driver has DCB. Linux has no common setting for PFC's thresholds or its watchdog.
set -e
dcb app replace dev eth1 dscp-prio 26:3
dcb app replace dev eth1 dscp-prio 48:6
dcb pfc set dev eth1 prio-pfc all:off 3:on
tc qdisc replace dev eth1 root handle 1: prio bands 8 priomap 7 6 5 4 3 2 1 0
tc qdisc replace dev eth1 parent 1:5 red limit 12800000 min 400000 max 1600000 avpkt 4096 bandwidth 200000mbit probability 0.2 ecn nodrop
dcb app replace dev eth2 dscp-prio 26:3
dcb app replace dev eth2 dscp-prio 48:6
dcb pfc set dev eth2 prio-pfc all:off 3:on
tc qdisc replace dev eth2 root handle 1: prio bands 8 priomap 7 6 5 4 3 2 1 0
tc qdisc replace dev eth2 parent 1:5 red limit 12800000 min 400000 max 1600000 avpkt 4096 bandwidth 200000mbit probability 0.2 ecn nodrop
dcb app replace dev eth3 dscp-prio 26:3
dcb app replace dev eth3 dscp-prio 48:6
dcb pfc set dev eth3 prio-pfc all:off 3:on
tc qdisc replace dev eth3 root handle 1: prio bands 8 priomap 7 6 5 4 3 2 1 0
tc qdisc replace dev eth3 parent 1:5 red limit 12800000 min 400000 max 1600000 avpkt 4096 bandwidth 200000mbit probability 0.2 ecn nodrop
dcb app replace dev eth4 dscp-prio 26:3
dcb app replace dev eth4 dscp-prio 48:6
dcb pfc set dev eth4 prio-pfc all:off 3:on
tc qdisc replace dev eth4 root handle 1: prio bands 8 priomap 7 6 5 4 3 2 1 0
tc qdisc replace dev eth4 parent 1:5 red limit 12800000 min 400000 max 1600000 avpkt 4096 bandwidth 200000mbit probability 0.2 ecn nodrop
