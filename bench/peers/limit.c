// The limit: a server that makes a given number of socket reads and writes, and does nothing else.
//
//   limit serve ROOMS PLAYERS READ_BYTES WRITE_BYTES WRITES_PER_READ
//   limit play PORT SOCKETS BURST BYTES PER_SECOND SECONDS
//
// The server has no timer. Each read earns its room some writes, and once there is one for each of the room's
// players, it makes them in a row. That is the cheapest order for the kernel and for those who read.

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <time.h>
#include <unistd.h>

enum { MAX_SOCKETS = 4096, MAX_EVENTS = 256, MAX_BYTES = 65536 };

static int sockets[MAX_SOCKETS];
static char buffer[MAX_BYTES];
static struct epoll_event events[MAX_EVENTS];

static long must(long result, const char *what) {
    if (result < 0) {
        perror(what);
        exit(1);
    }
    return result;
}

static double within(double number, double most) {
    if (!(number > 0 && number <= most)) {
        fprintf(stderr, "expected a number above 0 and up to %g, not %g\n", most, number);
        exit(2);
    }
    return number;
}

static struct sockaddr_in loopback(int port) {
    return (struct sockaddr_in){
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
}

static void watch(int poller, int index, int socket) {
    int on = 1;
    struct epoll_event event = {.events = EPOLLIN | EPOLLET, .data.u32 = index};
    must(setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on), "setsockopt");
    must(epoll_ctl(poller, EPOLL_CTL_ADD, socket, &event), "epoll_ctl");
    sockets[index] = socket;
}

static double now_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec + now.tv_nsec / 1e9;
}

// Runs until it is killed, so that the players' last reads cannot fail.
static void serve(int rooms, int players, int read_bytes, int write_bytes, double writes_per_read) {
    static double earned[MAX_SOCKETS];
    int poller = must(epoll_create1(0), "epoll_create1");
    int listener = must(socket(AF_INET, SOCK_STREAM, 0), "socket");
    struct sockaddr_in address = loopback(0);
    socklen_t size = sizeof address;
    must(bind(listener, (struct sockaddr *)&address, size), "bind");
    must(listen(listener, MAX_SOCKETS), "listen");
    must(getsockname(listener, (struct sockaddr *)&address, &size), "getsockname");
    printf("tcp://127.0.0.1:%d\n", ntohs(address.sin_port));
    fflush(stdout);
    for (int i = 0, count = within(rooms * players, MAX_SOCKETS); i < count; i++)
        watch(poller, i, must(accept(listener, NULL, NULL), "accept"));

    for (;;) {
        int ready = epoll_wait(poller, events, MAX_EVENTS, -1);
        for (int i = 0; i < ready; i++) {
            int index = events[i].data.u32, room = index / players;
            long got = recv(sockets[index], buffer, MAX_BYTES, MSG_DONTWAIT);
            if (got > 0) earned[room] += writes_per_read * got / read_bytes;
            for (; earned[room] >= players; earned[room] -= players)
                for (int player = 0; player < players; player++)
                    send(sockets[room * players + player], buffer, write_bytes, MSG_NOSIGNAL);
        }
    }
}

// Writes to its sockets in turn, `burst` of them at once and at even times, and reads whatever arrives.
static void play(int port, int count, int burst, int bytes, double per_second, double seconds) {
    int poller = must(epoll_create1(0), "epoll_create1");
    struct sockaddr_in address = loopback(port);
    for (int i = 0; i < count; i++) {
        watch(poller, i, must(socket(AF_INET, SOCK_STREAM, 0), "socket"));
        must(connect(sockets[i], (struct sockaddr *)&address, sizeof address), "connect");
    }
    fputs("Everyone is seated.\n", stderr);
    double start = now_seconds(), gap = 1 / (per_second * count);
    long sent = 0;
    for (double elapsed = 0; elapsed < seconds; elapsed = now_seconds() - start) {
        for (; sent % burst || sent * gap <= elapsed; sent++)
            must(send(sockets[sent % count], buffer, bytes, 0), "send");
        int ready = epoll_wait(poller, events, MAX_EVENTS, 1 + (sent * gap - elapsed) * 1000);
        for (int i = 0; i < ready; i++) recv(sockets[events[i].data.u32], buffer, MAX_BYTES, MSG_DONTWAIT);
    }
}

int main(int count, char **words) {
#define NUMBER(index, most) within(atof(words[index]), most)
    if (count == 7 && !strcmp(words[1], "serve")) {
        serve(NUMBER(2, MAX_SOCKETS), NUMBER(3, MAX_SOCKETS), NUMBER(4, MAX_BYTES), NUMBER(5, MAX_BYTES),
              NUMBER(6, 1e4));
    } else if (count == 8 && !strcmp(words[1], "play")) {
        play(NUMBER(2, 65535), NUMBER(3, MAX_SOCKETS), NUMBER(4, MAX_SOCKETS), NUMBER(5, MAX_BYTES),
             NUMBER(6, 1e4), NUMBER(7, 1e6));
    } else {
        fputs("usage: see the top of limit.c\n", stderr);
        return 2;
    }
}
