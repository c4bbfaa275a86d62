/* Calls the MPI_Init of whatever library is preloaded. */
int MPI_Init(int *argc, char ***argv) __attribute__((weak));

int main(int argc, char **argv)
{
    return MPI_Init(&argc, &argv);
}
