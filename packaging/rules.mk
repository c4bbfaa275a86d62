# make install|uninstall [PREFIX=/usr/local] [DESTDIR=] [FLAVOR=mpich|openmpi|any name]; make dist

PREFIX ?= /usr/local
FLAVOR ?= $(MPI_KIND)

install: all
install uninstall:
	@PREFIX='$(PREFIX)' DESTDIR='$(DESTDIR)' FLAVOR='$(FLAVOR)' VERSION='$(VERSION)' BUILD='$(BUILD)' \
		sh packaging/install.sh $@

dist:
	git archive --prefix=cfioshim-$(VERSION)/ -o $(or $(DISTDIR),.)/cfioshim-$(VERSION).tar.gz HEAD

.PHONY: install uninstall dist
