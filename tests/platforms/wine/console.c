/* Stands in for the console of Windows, whose closing Wine cannot play.
 *
 * It runs the rest of its command line. Once a file named `send-event` appears, it delivers the event
 * numbered CONSOLE_EVENT as Windows does: on a new thread of that program, which starts in CtrlRoutine. */

#include <windows.h>

#include <shlwapi.h>
#include <stdlib.h>

int main(void) {
  STARTUPINFOW startup = {.cb = sizeof startup};
  PROCESS_INFORMATION child;
  WCHAR *command = PathGetArgsW(GetCommandLineW());
  if (!CreateProcessW(NULL, command, NULL, NULL, TRUE, 0, NULL, NULL, &startup, &child)) return 100;

  while (WaitForSingleObject(child.hProcess, 20) == WAIT_TIMEOUT) {
    if (!DeleteFileW(L"send-event")) continue;
    INT_PTR event = atoi(getenv("CONSOLE_EVENT"));
    void *routine = GetProcAddress(GetModuleHandleW(L"kernelbase"), "CtrlRoutine");
    HANDLE thread = CreateRemoteThread(child.hProcess, NULL, 0, routine, (void *)event, 0, NULL);
    if (!thread) TerminateProcess(child.hProcess, 101);
    /* After these events Windows ends the program as soon as its handler returns. */
    if (event >= CTRL_CLOSE_EVENT) {
      WaitForSingleObject(thread, INFINITE);
      if (WaitForSingleObject(child.hProcess, 200) == WAIT_TIMEOUT) TerminateProcess(child.hProcess, 102);
    }
  }
  DWORD code;
  GetExitCodeProcess(child.hProcess, &code);
  return code;
}
