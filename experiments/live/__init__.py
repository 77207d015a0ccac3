"""Experiments on live users: the report on a record, and simulated visitors with which to try one."""
