//! Results are written where the path leads, and never by halves.
#![cfg(unix)]

use std::fs::{self, Permissions};
use std::io::Read;
use std::os::unix::fs::{FileTypeExt, PermissionsExt, symlink};
use std::process::Command;
use std::thread;

use tempfile::tempdir;
use undilute_io::{check_writable, write_file};

#[test]
fn a_file_is_replaced_in_one_step_and_keeps_its_mode() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("model");
    for mode in [0o600, 0o666, 0o750] {
        fs::write(&path, "old and long").unwrap();
        fs::set_permissions(&path, Permissions::from_mode(mode)).unwrap();
        let (mut opened_before, mut seen) = (fs::File::open(&path).unwrap(), String::new());
        write_file(&path, "new").unwrap();
        opened_before.read_to_string(&mut seen).unwrap();
        assert_eq!([seen, fs::read_to_string(&path).unwrap()], ["old and long", "new"]);
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, mode);
    }
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
}

#[test]
fn links_are_followed_whether_or_not_their_file_exists() {
    let folder = tempdir().unwrap();
    let at = |name| folder.path().canonicalize().unwrap().join(name);
    fs::create_dir(at("runs")).unwrap();
    symlink("runs/latest", at("link")).unwrap();
    symlink("../model", at("runs/latest")).unwrap();
    for contents in ["first", "second"] {
        assert_eq!(check_writable(&at("link")).unwrap(), at("model"));
        write_file(&at("link"), contents).unwrap();
        assert_eq!(fs::read_to_string(at("model")).unwrap(), contents);
        assert!(at("link").is_symlink() && at("runs/latest").is_symlink());
    }
}

#[test]
fn a_named_pipe_is_written_through() {
    let folder = tempdir().unwrap();
    let pipe = folder.path().join("pipe");
    assert!(Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    // With no reader yet, this would wait for ever if it opened the pipe.
    check_writable(&pipe).unwrap();
    thread::scope(|scope| {
        let reader = scope.spawn(|| fs::read_to_string(&pipe).unwrap());
        write_file(&pipe, "model").unwrap();
        assert_eq!(reader.join().unwrap(), "model");
    });
    assert!(pipe.metadata().unwrap().file_type().is_fifo());
}

#[test]
fn checking_finds_bad_paths_and_leaves_nothing() {
    let folder = tempdir().unwrap();
    let at = |name| folder.path().join(name);
    fs::write(at("file"), "kept").unwrap();
    symlink("loop", at("loop")).unwrap();
    symlink("absent/model", at("astray")).unwrap();
    for name in [".", "absent/model", "absent/", "file/model", "loop", "astray"] {
        assert!(check_writable(&at(name)).is_err() && write_file(&at(name), "").is_err(), "{name}");
    }
    check_writable(&at("file")).unwrap();
    check_writable(&at("new")).unwrap();
    assert_eq!(folder.path().read_dir().unwrap().count(), 3);
    assert_eq!(fs::read_to_string(at("file")).unwrap(), "kept");
}
