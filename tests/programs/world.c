/*
 * Asks MPI all that a C program can ask about its world, and writes the answers to world.RANK.
 * The shim must not change a line of them.
 */
#include <mpi.h>
#include <stdio.h>
#include <string.h>

/* MPICH 4.0 has the name, but asserts on it. */
#define HAS_ERRORS_ABORT (MPI_VERSION * 10 + MPI_SUBVERSION > 40)

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

static FILE *out;
static int rank, size;

static const char *name_of(MPI_Comm comm)
{
    if (comm == MPI_COMM_WORLD)
        return "world";
    return comm == MPI_COMM_SELF ? "self" : "other";
}

static int class_of(int code)
{
    int class;

    MPI_Error_class(code, &class);
    return class;
}

static int sum_of_ranks(MPI_Comm comm)
{
    int sum;

    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, comm);
    return sum;
}

static void show_info(const char *title, MPI_Info info)
{
    char key[MPI_MAX_INFO_KEY + 1], value[MPI_MAX_INFO_VAL + 1];
    int keys, found;

    MPI_Info_get_nkeys(info, &keys);
    for (int i = 0; i < keys; i++) {
        MPI_Info_get_nthkey(info, i, key);
        MPI_Info_get(info, key, MPI_MAX_INFO_VAL, value, &found);
        if (!strstr(key, "dir")) /* Each run has a directory of its own. */
            fprintf(out, "%s: %s=%s\n", title, key, value);
    }
}

static void show_identity(void)
{
    char name[MPI_MAX_OBJECT_NAME];
    int length, relation, members, left;
    MPI_Group group;
    MPI_Info info;

    fprintf(out, "rank %d of %d, sum %d\n", rank, size, sum_of_ranks(MPI_COMM_WORLD));
    MPI_Comm_get_name(MPI_COMM_WORLD, name, &length);
    fprintf(out, "name %s\n", name);
    MPI_Comm_set_name(MPI_COMM_WORLD, "renamed");
    MPI_Comm_get_name(MPI_COMM_WORLD, name, &length);
    fprintf(out, "name %s\n", name);
    MPI_Comm_compare(MPI_COMM_WORLD, MPI_COMM_WORLD, &relation);
    fprintf(out, "identical %d\n", relation == MPI_IDENT);
    fprintf(out, "Fortran handle %d, back %s\n", MPI_Comm_c2f(MPI_COMM_WORLD),
            name_of(MPI_Comm_f2c(MPI_Comm_c2f(MPI_COMM_WORLD))));
    MPI_Comm_group(MPI_COMM_WORLD, &group);
    MPI_Group_size(group, &members);
    MPI_Group_free(&group);
    fprintf(out, "group of %d\n", members);
    PMPI_Comm_size(MPI_COMM_WORLD, &members);
    fprintf(out, "size by the profiling name %d\n", members);
    MPI_Sendrecv(&rank, 1, MPI_INT, (rank + 1) % size, 0, &left, 1, MPI_INT, MPI_ANY_SOURCE, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    fprintf(out, "left neighbour %d\n", left);
    MPI_Comm_get_info(MPI_COMM_WORLD, &info);
    show_info("hint", info);
    MPI_Info_free(&info);
    show_info("environment", MPI_INFO_ENV);
}

static void show_predefined_on(const char *title, MPI_Comm comm)
{
    const int keys[] = {MPI_TAG_UB, MPI_HOST,         MPI_IO,           MPI_WTIME_IS_GLOBAL,
                        MPI_APPNUM, MPI_LASTUSEDCODE, MPI_UNIVERSE_SIZE};

    for (int i = 0; i < (int)(sizeof keys / sizeof *keys); i++) {
        int *value, *old_value, found, old_found;

        MPI_Comm_get_attr(comm, keys[i], &value, &found);
        MPI_Attr_get(comm, keys[i], &old_value, &old_found);
        /* The universe is the launcher's allocation, which has room for the servers too. */
        int shown = found && old_found && keys[i] != MPI_UNIVERSE_SIZE;
        fprintf(out, "predefined %d on %s: %d %d, %d %d\n", i, title, found, shown ? *value : 0,
                old_found, shown ? *old_value : 0);
    }
}

static void show_predefined(void)
{
    MPI_Comm dup, dup_of_dup, split;
    MPI_Request request;
    int class;

    MPI_Add_error_class(&class);
    MPI_Comm_dup(MPI_COMM_WORLD, &dup);
    MPI_Comm_idup(dup, &dup_of_dup, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Comm_split(MPI_COMM_WORLD, 0, 0, &split);
    show_predefined_on("world", MPI_COMM_WORLD);
    show_predefined_on("dup", dup);
    show_predefined_on("dup of dup", dup_of_dup);
    show_predefined_on("split", split);
    show_predefined_on("self", MPI_COMM_SELF);
    MPI_Comm_free(&split);
    MPI_Comm_free(&dup_of_dup);
    MPI_Comm_free(&dup);
}

static int copy_value(MPI_Comm comm, int key, void *extra, void *value, void *copy, int *flag)
{
    (void)key;
    fprintf(out, "copy %s on %s, %s\n", (char *)value, name_of(comm), (char *)extra);
    *(void **)copy = "a copy";
    *flag = 1;
    return MPI_SUCCESS;
}

static int delete_value(MPI_Comm comm, int key, void *value, void *extra)
{
    (void)key;
    fprintf(out, "delete %s on %s, %s\n", (char *)value, name_of(comm), (char *)extra);
    return MPI_SUCCESS;
}

static void show_attributes(void)
{
    int key, old_key, found;
    char *value;
    MPI_Comm dup;

    MPI_Comm_create_keyval(copy_value, delete_value, &key, "new key");
    MPI_Keyval_create(copy_value, delete_value, &old_key, "old key");
    MPI_Comm_set_attr(MPI_COMM_WORLD, key, "first");
    MPI_Comm_set_attr(MPI_COMM_WORLD, key, "second");
    MPI_Comm_dup(MPI_COMM_WORLD, &dup);
    MPI_Comm_get_attr(dup, key, &value, &found);
    fprintf(out, "the dup has %s\n", found ? value : "nothing");
    MPI_Comm_free(&dup);
    MPI_Comm_delete_attr(MPI_COMM_WORLD, key);
    MPI_Attr_put(MPI_COMM_WORLD, old_key, "third");
    MPI_Comm_dup(MPI_COMM_WORLD, &dup);
    MPI_Comm_free(&dup);
    MPI_Attr_delete(MPI_COMM_WORLD, old_key);
    MPI_Keyval_free(&old_key);
    MPI_Comm_free_keyval(&key);
}

static void show_handler(const char *title, MPI_Errhandler handler)
{
    const char *name = "custom";

    if (handler == MPI_ERRORS_ARE_FATAL)
        name = "fatal";
    if (handler == MPI_ERRORS_RETURN)
        name = "return";
#if HAS_ERRORS_ABORT
    if (handler == MPI_ERRORS_ABORT)
        name = "abort";
#endif
    fprintf(out, "handler of %s: %s\n", title, name);
    MPI_Errhandler_free(&handler);
}

static void show_comm_handler(const char *title, MPI_Comm comm)
{
    MPI_Errhandler handler;

    MPI_Comm_get_errhandler(comm, &handler);
    show_handler(title, handler);
}

static void show_default_handlers(void)
{
    MPI_Errhandler handler;
    MPI_Comm dup;
    MPI_Win win;
    void *base;

    /* Often enough to exhaust the references to a predefined handler, if any were missing. */
    for (int i = 0; i < 12; i++)
        show_comm_handler("world", MPI_COMM_WORLD);
    show_comm_handler("self", MPI_COMM_SELF);
    MPI_Comm_dup(MPI_COMM_WORLD, &dup);
    show_comm_handler("dup", dup);
#if HAS_ERRORS_ABORT
    MPI_Comm_set_errhandler(dup, MPI_ERRORS_ABORT);
    show_comm_handler("dup", dup);
#endif
    MPI_Comm_free(&dup);
    MPI_Win_allocate(8, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &win);
    MPI_Win_get_errhandler(win, &handler);
    show_handler("window", handler);
    MPI_Win_free(&win);
}

static void show_file_handlers(void)
{
    MPI_Errhandler handler;
    MPI_File file;

    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
    for (int i = 0; i < 4; i++) {
        MPI_File_open(MPI_COMM_WORLD, "world.0", MPI_MODE_RDONLY, MPI_INFO_NULL, &file);
        MPI_File_get_errhandler(file, &handler);
        show_handler("file", handler);
        MPI_File_close(&file);
    }
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_RETURN);
    MPI_File_get_errhandler(MPI_FILE_NULL, &handler);
    show_handler("no file", handler);
}

static void note_error(MPI_Comm *comm, int *code, ...)
{
    fprintf(out, "error class %d on %s\n", class_of(*code), name_of(*comm));
}

static void show_errors(void)
{
    MPI_Comm older, younger, world = MPI_COMM_WORLD;
    MPI_Errhandler handler;
    int bytes;

    MPI_Comm_dup(MPI_COMM_WORLD, &older);
    MPI_Comm_create_errhandler(note_error, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    MPI_Errhandler_free(&handler);
    MPI_Comm_dup(MPI_COMM_WORLD, &younger);
    show_comm_handler("older", older);
    show_comm_handler("younger", younger);

    /* Rank `size` exists in the real world. */
    fprintf(out, "send: %d\n", class_of(MPI_Send(&rank, 1, MPI_INT, size, 0, MPI_COMM_WORLD)));
    fprintf(out, "send: %d\n", class_of(MPI_Send(&rank, 1, MPI_INT, size, 0, younger)));
    fprintf(out, "call: %d\n", class_of(MPI_Comm_call_errhandler(MPI_COMM_WORLD, MPI_ERR_OTHER)));
    fprintf(out, "free: %d\n", class_of(MPI_Comm_free(&world)));
    fprintf(out, "no communicator: %d\n", class_of(MPI_Type_size(MPI_DATATYPE_NULL, &bytes)));
    fprintf(out, "null: %d\n", class_of(MPI_Comm_call_errhandler(MPI_COMM_NULL, MPI_ERR_OTHER)));
    fprintf(out, "no handler: %d\n",
            class_of(MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRHANDLER_NULL)));
    fprintf(out, "nowhere: %d\n", class_of(MPI_Comm_get_errhandler(MPI_COMM_WORLD, NULL)));
    fprintf(out, "predefined: %d\n", class_of(MPI_Comm_delete_attr(MPI_COMM_WORLD, MPI_TAG_UB)));

    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    fprintf(out, "no communicator: %d\n", class_of(MPI_Type_size(MPI_DATATYPE_NULL, &bytes)));
    fprintf(out, "send: %d\n", class_of(MPI_Send(&rank, 1, MPI_INT, size, 0, younger)));
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
    show_comm_handler("world", MPI_COMM_WORLD);
    MPI_Comm_free(&younger);
    MPI_Comm_free(&older);
}

static void show_session(void)
{
#if MPI_VERSION >= 4
    MPI_Session session;
    MPI_Group group;
    MPI_Comm comm;
    MPI_Info info;

    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session);
    MPI_Session_get_pset_info(session, "mpi://WORLD", &info);
    show_info("process set", info);
    MPI_Info_free(&info);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "test", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    fprintf(out, "sum in a session %d\n", sum_of_ranks(comm));
    show_comm_handler("a session's communicator", comm);
    MPI_Comm_free(&comm);
    MPI_Group_free(&group);
    MPI_Session_finalize(&session);
#endif
}

/* As HDF5 does, which closes its files here. */
static int use_world(MPI_Comm comm, int key, void *value, void *extra)
{
    int finalized;

    (void)key, (void)extra;
    MPI_Finalized(&finalized);
    fprintf(out, "at the end, %s on %s: finalized %d, sum %d\n", (char *)value, name_of(comm),
            finalized, sum_of_ranks(MPI_COMM_WORLD));
    return MPI_SUCCESS;
}

static void leave_attributes(void)
{
    static char *const values[] = {"oldest", "middle", "deleted", "newest"};
    int keys[4], key;

    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, delete_value, &key, "left behind");
    MPI_Comm_set_attr(MPI_COMM_WORLD, key, "last");
    for (int i = 0; i < 4; i++) {
        MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, use_world, &keys[i], NULL);
        MPI_Comm_set_attr(MPI_COMM_SELF, keys[i], values[i]);
    }
    MPI_Comm_delete_attr(MPI_COMM_SELF, keys[2]);
    MPI_Comm_set_attr(MPI_COMM_SELF, keys[0], "set again");
    for (int i = 0; i < 4; i++)
        MPI_Comm_free_keyval(&keys[i]);
}

int main(int argc, char **argv)
{
    char path[32];
    int provided;

    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    snprintf(path, sizeof path, "world.%d", rank);
    out = fopen(path, "w");
    if (!out)
        return 1;
    setvbuf(out, NULL, _IOLBF, 0);
    fprintf(out, "thread level %d\n", provided);
    show_identity();
    show_predefined();
    show_attributes();
    show_default_handlers();
    show_file_handlers();
    show_errors();
    show_session();
    leave_attributes();
    fprintf(out, "finalize: %d\n", MPI_Finalize());
    return fclose(out) != 0;
}
