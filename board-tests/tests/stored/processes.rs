//! Each test starts itself again as its child processes. A limit on the size of files plays the full disk.

use std::{
    env, fs,
    os::unix::process::ExitStatusExt,
    path::{Path, PathBuf},
    process::{Child, Command, ExitStatus, Stdio},
    thread,
};

use bamako::{Context, ContextOptions, DeviceInfo, Tuning, core::Choice};
use bamako_board_tests::{Fake, fake::Device};

use crate::common;

/// Writing past the limit kills the process, or fails if it ignores that signal.
const KILLED: &str = "ulimit -c 0 && ulimit -f 1";
const DISK_FULL: &str = "trap '' XFSZ && ulimit -f 1";
const UNLIMITED: &str = ":";

/// In a child, the path that it is to write.
fn assigned_path() -> Option<PathBuf> {
    env::var_os("BAMAKO_CHILD_PATH").map(Into::into)
}

fn start(limits: &str, path: &Path, fake: Option<&Fake>) -> Child {
    let mut command = Command::new("sh");
    command.args(["-c", &format!(r#"{limits} && exec "$0" "$@""#)]).arg(env::current_exe().unwrap());
    command.args([thread::current().name().unwrap(), "--exact"]).env("BAMAKO_CHILD_PATH", path);
    command.envs(fake.map(|fake| ("BAMAKO_OPENCL_LIBRARY", fake.path())));
    command.stdout(Stdio::null()).spawn().unwrap()
}

fn finish(mut child: Child) -> ExitStatus {
    child.wait().unwrap()
}

fn entries(keys: impl Iterator<Item = String>) -> Tuning {
    let (device, mut tuning) = (DeviceInfo::for_target("g610").unwrap(), Tuning::default());
    keys.for_each(|key| tuning.insert(&device, key, Choice::default()));
    tuning
}

#[test]
fn a_kill_or_a_full_disk_leaves_the_old_tuning_file() {
    let many = entries((0..500).map(|key| key.to_string()));
    if let Some(path) = assigned_path() {
        return assert!(matches!(many.save(path), Err(bamako::Error::Io { .. })));
    }
    let (folder, old) = (tempfile::tempdir().unwrap(), entries(["old".into()].into_iter()));
    let path = folder.path().join("board.tuning");
    old.save(&path).unwrap();
    assert!(finish(start(DISK_FULL, &path, None)).success());
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    assert_eq!(finish(start(KILLED, &path, None)).signal(), Some(libc::SIGXFSZ));
    assert_eq!(Tuning::load(&path), Ok(old));
    // The lock died with its holder.
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 2);
    assert_eq!(many.save(&path), Ok(501));
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
}

#[test]
fn a_write_removes_only_abandoned_temporary_files() {
    let folder = tempfile::tempdir().unwrap();
    let names = [".bamako-0123456789abcdef.tmp", ".bamako-fedcba9876543210.tmp", ".bamako-notes.tmp"];
    let paths = names.map(|name| folder.path().join(name));
    let [_abandoned, being_written, _the_users] = paths.each_ref().map(|path| fs::File::create(path).unwrap());
    being_written.lock().unwrap();
    bamako::write_atomically(folder.path().join("model.plan"), b"plan").unwrap();
    assert_eq!(paths.map(|path| path.exists()), [false, true, true]);
}

#[test]
fn writers_in_one_folder_leave_each_others_temporary_files_alone() {
    let folder = tempfile::tempdir().unwrap();
    thread::scope(|scope| {
        for writer in 0..4 {
            let path = folder.path().join(writer.to_string());
            scope.spawn(move || (0..50).for_each(|round| bamako::write_atomically(&path, &[round]).unwrap()));
        }
    });
    let files = fs::read_dir(&folder).unwrap().map(|entry| fs::read(entry.unwrap().path()).unwrap());
    assert_eq!(files.collect::<Vec<_>>(), [[49]; 4]);
}

#[test]
fn processes_that_save_into_one_tuning_file_lose_nothing() {
    if let Some(path) = assigned_path() {
        for index in 0..25 {
            entries([format!("{} {index}", std::process::id())].into_iter()).save(&path).unwrap();
        }
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("board.tuning");
    assert!([(); 4].map(|()| start(UNLIMITED, &path, None)).map(finish).iter().all(ExitStatus::success));
    assert_eq!(Tuning::load(&path).unwrap().len(), 100);
}

/// How many programs a start with this cache compiles.
fn compiles(options: ContextOptions, folder: &Path) -> usize {
    let context = Context::with_options(&options.device("").cache_dir(folder)).unwrap();
    common::network(&context, 5).run().unwrap();
    context.programs().built_from_source()
}

#[test]
fn the_cache_survives_a_kill_a_full_disk_and_many_writers() {
    if let Some(folder) = assigned_path() {
        return assert!(compiles(ContextOptions::default(), &folder) <= 1);
    }
    let [old, new] = [Device::g610(), Device::mali("T860")].map(Fake::dry);
    let folder = tempfile::tempdir().unwrap();
    let here = |fake: &Fake| compiles(ContextOptions::default().library(fake.path()), folder.path());
    assert_eq!(here(&old), 1);
    assert!(finish(start(DISK_FULL, folder.path(), Some(&new))).success());
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    assert_eq!(finish(start(KILLED, folder.path(), Some(&new))).signal(), Some(libc::SIGXFSZ));
    let writers = [(); 4].map(|()| start(UNLIMITED, folder.path(), Some(&new)));
    assert!(writers.map(finish).iter().all(ExitStatus::success));
    assert_eq!([here(&old), here(&new)], [0, 0]);
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 2);
}
