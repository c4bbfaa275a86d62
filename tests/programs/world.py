"""What mpi4py, which loads MPI with dlopen, shows of the world, written to world.RANK."""

from array import array
from pathlib import Path

from mpi4py import MPI

world = MPI.COMM_WORLD
lines = []


def copy_value(comm, _key, value):
    lines.append(f"copy {value} {comm == world}")
    return value + 1


def delete_value(comm, _key, value):
    lines.append(f"delete {value} {comm == world}")


def error_class(call):
    try:
        call()
    except MPI.Exception as error:
        return error.Get_error_class()
    return MPI.SUCCESS


total = array("i", [0])
world.Allreduce(array("i", [world.rank]), total)
lines.append(f"rank {world.rank} of {world.size}, sum {total[0]}")
lines.append(f"{world.name} {world.allgather(world.rank)} {world.py2f()}")
lines.append(f"maxprocs {MPI.INFO_ENV.Get('maxprocs')}")

key = MPI.Comm.Create_keyval(copy_value, delete_value)
world.Set_attr(key, 41)
dup = world.Dup()
for comm in world, dup:
    lines.append(str([comm.Get_attr(each) for each in (key, MPI.TAG_UB, MPI.APPNUM)]))
dup.Free()
world.Delete_attr(key)

lines.append(f"send {error_class(lambda: world.Send(total, world.size))}")
lines.append(f"no communicator {error_class(MPI.DATATYPE_NULL.Get_size)}")

Path(f"world.{world.rank}").write_text("\n".join(lines) + "\n")
