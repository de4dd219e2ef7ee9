"""Serves moto on a free loopback port, prints the port, and ends when its input closes."""

import copy
import logging
import sys
import threading

from moto.dynamodb.models import DynamoDBBackend, DynamoType, Table
from moto.moto_server.werkzeug_app import DomainDispatcherApplication, create_backend_app
from werkzeug.serving import make_server

moto = DomainDispatcherApplication(create_backend_app)
lock = threading.Lock()


def one_at_a_time(environ, start_response):
    # moto checks a condition and writes in separate steps, so without this a race has two winners.
    with lock:
        return list(moto(environ, start_response))


# moto copies a whole table for each transaction and sorts it for each query. These three keep that
# work to the items concerned. Its conditions, updates and rollbacks are still its own.
query, transact = Table.query, DynamoDBBackend.transact_write_items
updated_keys = []


def query_one_partition(table, hash_key, *args, **options):
    view = copy.copy(table)
    view.items = {hash_key: table.items.get(hash_key, {})}
    return query(view, hash_key, *args, **options)


def transact_noting_updates(backend, actions):
    updated_keys[:] = [action["Update"]["Key"] for action in actions if "Update" in action]
    return transact(backend, actions)


def copy_for_rollback(table, memo):
    backup = copy.copy(table)
    backup.items = copy.copy(table.items)
    backup.items.update({key: dict(items) for key, items in table.items.items()})
    # A put or a delete replaces an item. Only an update changes one in place.
    for key in updated_keys:
        items, sort_key = backup.items.get(DynamoType(key["pk"]), {}), DynamoType(key["sk"])
        if sort_key in items:
            items[sort_key] = copy.deepcopy(items[sort_key], memo)
    return backup


Table.query, Table.__deepcopy__ = query_one_partition, copy_for_rollback
DynamoDBBackend.transact_write_items = transact_noting_updates

logging.getLogger("werkzeug").setLevel(logging.ERROR)
server = make_server("127.0.0.1", 0, one_at_a_time, threaded=True)
threading.Thread(target=server.serve_forever, daemon=True).start()
print(server.server_port, flush=True)
sys.stdin.read()
