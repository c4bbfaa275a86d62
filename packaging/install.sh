#!/bin/sh
# The work of `make install` and `make uninstall`. Each flavor, a build for one MPI, has a
# directory of its own. The plain names lead to the flavor that was installed first.
set -eu
umask 022

case $PREFIX in
/*) ;;
*) echo "PREFIX must be an absolute path, not '$PREFIX'" >&2 && exit 1 ;;
esac
case $PREFIX in
*[\ :]*) echo "PREFIX cannot hold a space or a colon, because LD_PRELOAD cannot" >&2 && exit 1 ;;
esac
case $FLAVOR in
'' | .* | *[!A-Za-z0-9._+-]*) echo "FLAVOR must be a plain name, not '$FLAVOR'" >&2 && exit 1 ;;
esac

root=$DESTDIR$PREFIX
flavors=$root/lib/cfioshim
modules=$root/share/modulefiles/cfioshim
documents=$root/share/doc/cfioshim
manual=$root/share/man/man1/cfio.1

link_plain_names() {
    ln -sfn "../lib/cfioshim/$1/cfio" "$root/bin/cfio"
    ln -sfn "cfioshim/$1/libcfioshim.so" "$root/lib/libcfioshim.so"
}

fill_in() {
    escaped=$(printf '%s\n' "$PREFIX" | sed 's/[\\&|]/\\&/g')
    sed "s|@VERSION@|$VERSION|g; s|@FLAVOR@|$FLAVOR|g; s|@PREFIX@|$escaped|g" "$1" >"$2"
}

install_flavor() {
    mkdir -p "$flavors/$FLAVOR" "$root/bin" "$modules" "$documents/docs" "${manual%/*}"
    # install replaces a file instead of rewriting it, so a running job keeps its library.
    install -m 755 "$BUILD/cfio" "$BUILD/libcfioshim.so" "$flavors/$FLAVOR"
    ln -sfn "../lib/cfioshim/$FLAVOR/cfio" "$root/bin/cfio.$FLAVOR"
    [ -e "$root/bin/cfio" ] || link_plain_names "$FLAVOR"
    fill_in packaging/modulefile.in "$modules/$FLAVOR"
    fill_in cli/cfio.1 "$manual"
    install -m 644 LICENSE ./*.md "$documents"
    find docs -type f ! -name rules.mk -exec install -m 644 -t "$documents/docs" {} +
    echo "Installed $root/bin/cfio.$FLAVOR and $flavors/$FLAVOR/libcfioshim.so"
    echo "Plain cfio is $(readlink "$root/bin/cfio")"
}

uninstall_flavor() {
    if [ ! -d "$flavors/$FLAVOR" ]; then
        echo "$flavors/$FLAVOR is not installed"
        return
    fi
    rm -f "$flavors/$FLAVOR/cfio" "$flavors/$FLAVOR/libcfioshim.so" "$root/bin/cfio.$FLAVOR" \
        "$modules/$FLAVOR"
    rmdir "$flavors/$FLAVOR"
    for other in "$flavors"/*/cfio; do
        [ -e "$other" ] || continue
        [ -e "$root/bin/cfio" ] || link_plain_names "$(basename "${other%/cfio}")"
        return
    done
    rm -rf "$root/bin/cfio" "$root/lib/libcfioshim.so" "$manual" "$documents"
    rmdir --ignore-fail-on-non-empty "$flavors" "$modules"
}

"$1_flavor"
