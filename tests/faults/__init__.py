"""The fault benchmark: real `nissl serve` and `nissl worker` processes, mistreated on loopback.

Scripted people ask one thread at a time. Nobody asks twice, and a click is repeated only if the connection ends with
no acknowledgement. The kills fall into the Planner's loop; a restart inside the Coder's is a test of its own.
"""
