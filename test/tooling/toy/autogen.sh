#!/bin/sh
cp configure.sh configure
