"""The plugins' libraries, as files."""

import shutil
import subprocess
from pathlib import Path

import bamako

HOST = r"""
#include <dlfcn.h>
#include <stdio.h>

int main(int count, char **paths) {
    void *delegate = dlopen(paths[1], RTLD_NOW), *provider = dlopen(paths[2], RTLD_NOW);
    if (!delegate || !provider || !dlsym(provider, "CreateEpFactories")) return puts(dlerror()), 1;
    void *(*create)(void *, void *, size_t, int (*)(const char *)) = dlsym(delegate, "tflite_plugin_create_delegate");
    return !create(NULL, NULL, 0, puts);
}
"""


def test_a_program_without_python_loads_copies_of_both(tmp_path):
    subprocess.run(["cc", "-x", "c", "-", "-ldl", "-o", tmp_path / "host"], input=HOST, text=True, check=True)
    copies = [shutil.copy(path, tmp_path) for path in (bamako.delegate_path(), bamako.provider_path())]
    assert [Path(copy).name for copy in copies] == ["libbamako_delegate.so", "libbamako_onnxruntime.so"]
    assert subprocess.run([tmp_path / "host", *copies], check=False).returncode == 0


def test_a_library_is_written_again_only_if_it_differs(tmp_path, monkeypatch):
    monkeypatch.setenv("BAMAKO_CACHE_DIR", str(tmp_path))
    library = Path(bamako.delegate_path())
    first = library.stat()
    assert Path(bamako.delegate_path()).stat().st_ino == first.st_ino
    library.write_bytes(b"an older release")
    assert Path(bamako.delegate_path()) == library and library.stat().st_size == first.st_size


def test_without_a_cache_folder_the_module_stands_in(monkeypatch, caplog):
    monkeypatch.setenv("BAMAKO_CACHE_DIR", __file__)
    assert Path(bamako.provider_path()).parent == Path(bamako.__file__).parent
    assert "loads only in Python" in caplog.text
