#!/bin/sh
echo "$@" >arguments
srcdir=$(dirname "$0") baseruby=ruby
for argument; do
  case $argument in
    --prefix=*) prefix=${argument#*=} ;;
    --with-baseruby=*) baseruby=${argument#*=} ;;
  esac
done
sed "s,@srcdir@,$srcdir,; s,@prefix@,${prefix:-/usr/local},; s,@BASERUBY@,$baseruby," "$srcdir/template/Makefile.in" >Makefile
echo "include $srcdir/common.mk" >>Makefile
