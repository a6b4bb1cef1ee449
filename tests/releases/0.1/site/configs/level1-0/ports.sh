#!/bin/sh
set -e
sysctl -qw net.ipv4.ip_forward=1
sysctl -qw net.ipv4.fib_multipath_hash_policy=1
sysctl -qw net.ipv4.conf.all.rp_filter=0
ip link set dev lo up
sysctl -qw net.ipv4.conf.eth1.rp_filter=0
ip link set dev eth1 mtu 9000 up
sysctl -qw net.ipv4.conf.eth2.rp_filter=0
ip link set dev eth2 mtu 9000 up
sysctl -qw net.ipv4.conf.eth3.rp_filter=0
ip link set dev eth3 mtu 9000 up
sysctl -qw net.ipv4.conf.eth4.rp_filter=0
ip link set dev eth4 mtu 9000 up
