/* The calls that start a process, or another program in this one. */
#include "shim/guard/libc.h"
#include "shim/guard/order.h"

#include <alloca.h>
#include <pty.h>
#include <sched.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#ifndef CLONE_PIDFD
#define CLONE_PIDFD 0x1000
#endif

#define START(type, name, parameters, arguments)                                                   \
    CFIO_LIBC_BEFORE(type, name, parameters, arguments, cfio_order_before_process())
#define SPAWN(name)                                                                                \
    START(int, name,                                                                               \
          (pid_t * pid, const char *path, const posix_spawn_file_actions_t *actions,               \
           const posix_spawnattr_t *attributes, char *const *words, char *const *environment),     \
          (pid, path, actions, attributes, words, environment))

/* clang-format off */
START(pid_t, fork, (void), ())
START(pid_t, forkpty,
      (int *master, char *name, const struct termios *modes, const struct winsize *size),
      (master, name, modes, size))
START(int, system, (const char *command), (command))
START(FILE *, popen, (const char *command, const char *mode), (command, mode))
SPAWN(posix_spawn)
SPAWN(posix_spawnp)
START(int, execv, (const char *path, char *const *words), (path, words))
START(int, execvp, (const char *path, char *const *words), (path, words))
START(int, execve, (const char *path, char *const *words, char *const *environment),
      (path, words, environment))
START(int, execvpe, (const char *path, char *const *words, char *const *environment),
      (path, words, environment))
START(int, fexecve, (int fd, char *const *words, char *const *environment),
      (fd, words, environment))

static size_t count_words(const char *first, va_list rest)
/* clang-format on */
{
    va_list copy;
    size_t count = 1;

    va_copy(copy, rest);
    for (const char *word = first; word; word = va_arg(copy, const char *))
        count++;
    va_end(copy);
    return count;
}

/* A list of arguments cannot be passed on, so it goes to the form that takes an array. */
static int exec_list(__typeof__(execve) *exec, bool has_environment, const char *path,
                     const char *first, va_list rest)
{
    size_t count = count_words(first, rest);
    char **words = alloca(count * sizeof *words);

    words[0] = (char *)first;
    for (size_t i = 1; i < count; i++)
        words[i] = va_arg(rest, char *);
    return exec(path, words, has_environment ? va_arg(rest, char *const *) : environ);
}

#define EXEC_LIST(name, exec, has_environment)                                                     \
    CFIO_LIBC(int, name, (const char *path, const char *first, ...))                               \
    {                                                                                              \
        va_list rest;                                                                              \
        va_start(rest, first);                                                                     \
        int result = exec_list(wrap_##exec, has_environment, path, first, rest);                   \
        va_end(rest);                                                                              \
        return result;                                                                             \
    }

EXEC_LIST(execl, execve, false)
EXEC_LIST(execle, execve, true)
EXEC_LIST(execlp, execvpe, false)

CFIO_LIBC(int, clone, (int (*run)(void *), void *stack, int flags, void *argument, ...))
{
    size_t given = flags & (CLONE_CHILD_SETTID | CLONE_CHILD_CLEARTID) ? 3
                   : flags & CLONE_SETTLS                              ? 2
                                          : !!(flags & (CLONE_PARENT_SETTID | CLONE_PIDFD));
    void *optional[3] = {0};
    va_list rest;

    va_start(rest, argument);
    for (size_t i = 0; i < given; i++)
        optional[i] = va_arg(rest, void *);
    va_end(rest);
    if (!(flags & CLONE_THREAD)) {
        cfio_order_before_process();
        cfio_scope_lend_memory();
    }
    return CFIO_LIBC_NEXT(clone)(run, stack, flags, argument, optional[0], optional[1],
                                 optional[2]);
}

/*
 * The child of vfork runs on its parent's stack, and would overwrite the frame of a C wrapper
 * before the parent returned through it. So the wrapper calls this, and jumps to its result.
 */
__attribute__((used)) void *cfio_guard_before_vfork(void);

void *cfio_guard_before_vfork(void)
{
    static void *_Atomic next;

    cfio_order_before_process();
    cfio_scope_lend_memory();
    return atomic_load_explicit(&next, memory_order_relaxed) ?: cfio_libc_require(&next, "vfork");
}

#define DEFINE_VFORK(instructions)                                                                 \
    __asm__(".pushsection .text\n.balign 16\n.globl vfork\n.type vfork, "                          \
            "%function\nvfork:\n" instructions ".size vfork, . - vfork\n.popsection")

#if defined __x86_64__
DEFINE_VFORK("endbr64\n"
             "sub $8, %rsp\n"
             "call cfio_guard_before_vfork\n"
             "add $8, %rsp\n"
             "jmp *%rax\n");
#elif defined __aarch64__
DEFINE_VFORK("hint 34\n" /* bti c */
             "stp x29, x30, [sp, -16]!\n"
             "bl cfio_guard_before_vfork\n"
             "ldp x29, x30, [sp], 16\n"
             "mov x16, x0\n"
             "br x16\n");
#else
/* POSIX lets vfork be fork. */
CFIO_LIBC(pid_t, vfork, (void))
{
    return wrap_fork();
}
#endif
