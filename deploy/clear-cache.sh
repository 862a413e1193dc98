#!/bin/sh
# Runs as the service's user after each stop. Damaged machine code in the kernel cache loads without complaint and then
# crashes, so after such a crash the next start compiles afresh.
case ${EXIT_STATUS:-} in
SEGV | ILL | BUS)
    echo "crashed with SIG$EXIT_STATUS: clearing the kernel cache"
    rm -rf -- "${NUMBA_CACHE_DIR:?}"
    ;;
esac
