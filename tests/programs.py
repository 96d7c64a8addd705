"""The programs that tests start. Run as a script, it installs those that are missing, where it may."""

import glob
import os
import shutil
import socket
import subprocess
import sys

# For each: the names that it goes by, and Debian's packages.
PROGRAMS = {
    "Chromium": (["chromium", "chromium-browser", "google-chrome"], ["chromium", "fonts-dejavu-core"]),
    "Firefox": (["firefox-esr", "firefox"], ["?exact-name(firefox-esr)"]),  # where there is such a package
    "PostgreSQL": (["pg_ctl", *glob.glob("/usr/lib/postgresql/*/bin/pg_ctl")], ["postgresql"]),
    "nginx": (["nginx", "/usr/sbin/nginx"], ["nginx-light"]),
}


def found(name):
    return next(filter(None, map(shutil.which, PROGRAMS[name][0])), None)


def lacking(name):
    import pytest

    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {name}: run `make programs`")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def install():
    packages = [
        package for name, (_, packages) in PROGRAMS.items() if not found(name) for package in packages
    ]
    if packages and shutil.which("apt-get") and os.geteuid() == 0:
        subprocess.run(["apt-get", "update", "-qq"], check=True)
        subprocess.run(
            ["apt-get", "install", "-y", "-qq", "--no-install-recommends", *packages],
            check=True,
            env=os.environ | {"DEBIAN_FRONTEND": "noninteractive"},
        )
    elif not found("Chromium"):
        subprocess.run([sys.executable, "-m", "playwright", "install", "chromium"], check=True)


if __name__ == "__main__":
    install()
