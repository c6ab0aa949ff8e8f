//! Writes a result where the user asked, and leaves what was there if that fails.

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind, Write};
use std::path::{self, Path, PathBuf};

use tempfile::NamedTempFile;

/// Writes `contents` to `path`.
///
/// A regular file is replaced whole or not at all, and keeps its permissions. A symbolic link is
/// followed, even to a file that does not exist yet. A pipe or a device is written through.
///
/// # Errors
///
/// Those of the operating system. The file, and the folder that holds it, must be writable.
///
/// ```
/// let folder = tempfile::tempdir()?;
/// let path = folder.path().join("model.json");
/// undilute_io::check_writable(&path)?;
/// undilute_io::write_file(&path, "{}")?;
/// assert_eq!(std::fs::read_to_string(&path)?, "{}");
/// # Ok::<(), std::io::Error>(())
/// ```
pub fn write_file(path: &Path, contents: impl AsRef<[u8]>) -> io::Result<()> {
    let Some(Replacement { mut draft, target }) = Replacement::begin(path)? else {
        return File::options().write(true).open(path)?.write_all(contents.as_ref());
    };
    draft.as_file_mut().write_all(contents.as_ref())?;
    draft.as_file().sync_all()?;
    draft.persist(target).map(drop).map_err(|failure| failure.error)
}

/// Checks that [`write_file`] could write to `path`, and returns the file that it would write.
///
/// Nothing is changed. A pipe is not opened, because closing it would end its reader's input.
///
/// # Errors
///
/// As for [`write_file`].
pub fn check_writable(path: &Path) -> io::Result<PathBuf> {
    Ok(Replacement::begin(path)?.map_or_else(|| path.to_owned(), |begun| begun.target))
}

/// An empty file beside the target, which is removed unless it takes the target's place.
struct Replacement {
    draft: NamedTempFile,
    target: PathBuf,
}

impl Replacement {
    /// `None` if `path` is a special file, which must not be replaced.
    fn begin(path: &Path) -> io::Result<Option<Self>> {
        let existing = match fs::metadata(path) {
            Ok(found) if found.is_dir() => return Err(ErrorKind::IsADirectory.into()),
            Ok(found) if !found.is_file() => return Ok(None),
            // Renaming alone would get round a file's write protection.
            Ok(_) => Some(File::options().write(true).open(path)?.metadata()?),
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            Err(error) => return Err(error),
        };
        let target = follow_links(path::absolute(path)?);
        let names_a_file = !target.to_string_lossy().ends_with(path::is_separator);
        let (Some(folder), Some(name), true) = (target.parent(), target.file_name(), names_a_file)
        else {
            return Err(ErrorKind::IsADirectory.into());
        };
        let folder = folder.canonicalize()?;
        let draft = tempfile::Builder::new().make_in(&folder, |name| File::create_new(name))?;
        if let Some(existing) = existing {
            copy_access(&existing, draft.as_file())?;
        }
        Ok(Some(Self { draft, target: folder.join(name) }))
    }
}

/// Unlike `canonicalize`, this reaches a file that is yet to be made. The links must not loop.
fn follow_links(mut path: PathBuf) -> PathBuf {
    while let Ok(next) = path.read_link() {
        path.pop();
        path.push(next);
    }
    path
}

fn copy_access(from: &Metadata, to: &File) -> io::Result<()> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        // Only root may give a file away, but any member of its group may keep the group.
        let _ = fchown(to, None, Some(from.gid()));
        let _ = fchown(to, Some(from.uid()), None);
    }
    to.set_permissions(from.permissions())
}
