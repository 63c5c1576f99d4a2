"""The guard on a program's files: what it changes on the host driver is put back afterwards.

The kernel holds each system call that would change a file (`syscalls`, `listener`) until the
original is set aside (`policy`, `journal`). At the end it goes back in its place (`restore`).
"""
