# shellcheck shell=bash
# Source this to start a throw-away PostgreSQL server on loopback. It exports
# RECSYS_TEST_POSTGRES for the tests, and defines stop_postgres, which removes the server.

postgres_programs() {
    find /usr/lib/postgresql -name initdb -printf '%h\n' 2>/dev/null | sort -V | tail -n 1 || true
}

# The server refuses to run as root.
as_postgres_owner() {
    if [ "$(id -u)" = 0 ]; then (cd / && runuser -u postgres -- "$@"); else "$@"; fi
}

install_postgres() {
    local as_root=()
    [ "$(id -u)" = 0 ] || as_root=(sudo -n)
    "${as_root[@]}" apt-get update -qq &&
        "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
            apt-get install -y -qq --no-install-recommends postgresql >/dev/null
}

start_postgres() {
    [ -n "$(postgres_programs)" ] || install_postgres || return
    local programs password port
    programs=$(postgres_programs)
    password=$(python3 -c 'import secrets; print(secrets.token_hex(12))')
    port=$(python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
    # Not under TMPDIR, which the server's account may be unable to enter.
    postgres_folder=$(mktemp -d /tmp/recsys-postgres.XXXXXX) || return
    echo "$password" >"$postgres_folder/password"
    [ "$(id -u)" != 0 ] || chown -R postgres "$postgres_folder"
    if ! as_postgres_owner "$programs/initdb" --pgdata "$postgres_folder/data" --no-sync \
        --username recsys --pwfile "$postgres_folder/password" --auth scram-sha-256 \
        --encoding UTF8 --locale C >/dev/null ||
        ! as_postgres_owner "$programs/pg_ctl" start --pgdata "$postgres_folder/data" --wait \
            --silent --log "$postgres_folder/log" \
            --options "-h 127.0.0.1 -p $port -k $postgres_folder -F"; then
        cat "$postgres_folder/log" >&2
        stop_postgres
        return 1
    fi
    export RECSYS_TEST_POSTGRES="postgresql://recsys:$password@127.0.0.1:$port/postgres"
}

stop_postgres() {
    [ -n "${postgres_folder:-}" ] || return 0
    as_postgres_owner "$(postgres_programs)/pg_ctl" stop --pgdata "$postgres_folder/data" \
        --mode fast --silent || true
    rm -rf "$postgres_folder"
    unset postgres_folder RECSYS_TEST_POSTGRES
}

start_postgres
