#!/bin/sh
echo "$@" >arguments
for argument; do
  case $argument in --prefix=*) echo "prefix = ${argument#*=}" >Makefile ;; esac
done
echo "include $(dirname "$0")/common.mk" >>Makefile
