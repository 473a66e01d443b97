"""The calls of the Windows API that Python's own library does not make."""

import ctypes
import msvcrt
import os
import sys
from ctypes import wintypes

assert sys.platform == "win32"

# ERROR_ACCESS_DENIED, ERROR_SHARING_VIOLATION, ERROR_LOCK_VIOLATION and ERROR_DELETE_PENDING
IN_USE_ERRORS = (5, 32, 33, 303)

_GENERIC_READ = 0x8000_0000
_FILE_READ_ATTRIBUTES = 0x80
_SHARE_READ_WRITE_DELETE = 0x7
_OPEN_EXISTING = 3
_FILE_FLAG_BACKUP_SEMANTICS = 0x0200_0000  # lets a folder be opened
_INVALID_HANDLE = wintypes.HANDLE(-1).value
_FILE_BASIC_INFO = 0
_FILE_TYPE_PIPE = 3
_DRIVE_FIXED = 3
_FILE_PIPE_LOCAL_INFORMATION = 24
_PIPE_STATE_FIELD, _PIPE_FIELDS = 8, 10
_PIPE_DISCONNECTED, _PIPE_CLOSING = 1, 4
_ENABLE_VIRTUAL_TERMINAL_PROCESSING = 0x4
_TICKS_BEFORE_1970 = 116_444_736_000_000_000  # a tick is 100 ns, counted from 1601

_kernel = ctypes.WinDLL("kernel32", use_last_error=True)
_kernel.CreateFileW.restype = wintypes.HANDLE
_native = ctypes.WinDLL("ntdll")


class _BasicInfo(ctypes.Structure):
    _fields_ = (
        ("creation_time", ctypes.c_int64),
        ("access_time", ctypes.c_int64),
        ("write_time", ctypes.c_int64),
        ("change_time", ctypes.c_int64),
        ("attributes", wintypes.DWORD),
    )


def open_shared(path: str) -> int:
    """Open a file for reading. Unlike `os.open`, this lets others rename and delete it."""
    return msvcrt.open_osfhandle(_create_file(path, _GENERIC_READ), os.O_RDONLY | os.O_NOINHERIT)


def change_time_ns(path: str) -> int | None:
    handle, info = wintypes.HANDLE(_create_file(path, _FILE_READ_ATTRIBUTES)), _BasicInfo()
    _kernel.GetFileInformationByHandleEx(
        handle, _FILE_BASIC_INFO, ctypes.byref(info), ctypes.sizeof(info)
    )
    _kernel.CloseHandle(handle)
    return (info.change_time - _TICKS_BEFORE_1970) * 100 if info.change_time else None


def is_fixed_drive(drive: str) -> bool:
    return bool(_kernel.GetDriveTypeW(drive) == _DRIVE_FIXED)


def is_pipe(descriptor: int) -> bool:
    return bool(_kernel.GetFileType(_handle_of(descriptor)) == _FILE_TYPE_PIPE)


def is_pipe_closed(descriptor: int) -> bool:
    """Whether the other end is closed. An empty write would tell too, but ends some readers."""
    outcome, fields = (ctypes.c_size_t * 2)(), (wintypes.ULONG * _PIPE_FIELDS)()
    _native.NtQueryInformationFile(
        _handle_of(descriptor), outcome, fields, ctypes.sizeof(fields), _FILE_PIPE_LOCAL_INFORMATION
    )
    return fields[_PIPE_STATE_FIELD] in (_PIPE_DISCONNECTED, _PIPE_CLOSING)


def is_console(descriptor: int) -> bool:
    return _console_mode(descriptor) is not None


def enable_escape_sequences(descriptor: int) -> None:
    if (mode := _console_mode(descriptor)) is not None:
        _kernel.SetConsoleMode(_handle_of(descriptor), mode | _ENABLE_VIRTUAL_TERMINAL_PROCESSING)


def _console_mode(descriptor: int) -> int | None:
    mode = wintypes.DWORD()
    is_known = _kernel.GetConsoleMode(_handle_of(descriptor), ctypes.byref(mode))
    return mode.value if is_known else None


def _create_file(path: str, access: int) -> int:
    if "\0" in path:  # the name would end there
        raise ValueError("embedded null character")
    handle: int = _kernel.CreateFileW(
        path,
        wintypes.DWORD(access),
        _SHARE_READ_WRITE_DELETE,
        None,
        _OPEN_EXISTING,
        _FILE_FLAG_BACKUP_SEMANTICS,
        None,
    )
    if handle == _INVALID_HANDLE:
        error = ctypes.WinError(ctypes.get_last_error())
        error.filename = path
        raise error
    return handle


def _handle_of(descriptor: int) -> wintypes.HANDLE:
    return wintypes.HANDLE(msvcrt.get_osfhandle(descriptor))
