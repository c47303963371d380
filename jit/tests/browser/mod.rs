//! What a test needs of its host when it is built for WebAssembly, and `web/test/runner.js` runs it in a browser.

#![allow(dead_code, reason = "no one test needs all of it")]

/// The standard one would print nothing.
macro_rules! println {
    ($($arguments:tt)*) => { drop($crate::browser::ask("print", &format!($($arguments)*))) };
}

#[link(wasm_import_module = "runner")]
unsafe extern "C" {
    /// Gives the length of the answer, or -1 if there is none.
    fn request(text: *const u8, length: usize) -> isize;
    fn copy_answer(to: *mut u8);
}

/// The verbs are `print`, `variable`, `read` and `list`.
pub fn ask(verb: &str, subject: &str) -> Option<Vec<u8>> {
    let text = format!("{verb} {subject}");
    // SAFETY: the runner reads the text, and then writes as many bytes as it has said.
    unsafe {
        let mut answer = vec![0; request(text.as_ptr(), text.len()).try_into().ok()?];
        copy_answer(answer.as_mut_ptr());
        Some(answer)
    }
}

#[unsafe(no_mangle)]
extern "C" fn print_panics() {
    std::panic::set_hook(Box::new(|panic| println!("{panic}")));
}

/// Stands in for the standard module.
pub mod env {
    pub fn var(name: &str) -> Result<String, std::env::VarError> {
        super::ask("variable", name)
            .and_then(|value| String::from_utf8(value).ok())
            .ok_or(std::env::VarError::NotPresent)
    }
}

/// Stands in for the standard module.
pub mod fs {
    use std::{
        io::{ErrorKind, Result},
        path::{Path, PathBuf},
    };

    pub struct DirEntry(PathBuf);

    impl DirEntry {
        pub fn path(&self) -> PathBuf {
            self.0.clone()
        }
    }

    pub fn read(path: impl AsRef<Path>) -> Result<Vec<u8>> {
        super::ask("read", &path.as_ref().to_string_lossy()).ok_or(ErrorKind::NotFound.into())
    }

    pub fn read_dir(folder: &Path) -> Result<impl Iterator<Item = Result<DirEntry>>> {
        let names = super::ask("list", &folder.to_string_lossy()).ok_or(ErrorKind::NotFound)?;
        let paths: Vec<_> = String::from_utf8_lossy(&names).lines().map(|name| folder.join(name)).collect();
        Ok(paths.into_iter().map(|path| Ok(DirEntry(path))))
    }
}
