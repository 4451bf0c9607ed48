//! Models and lists that are replaced while they are in use.

use std::sync::{Arc, Mutex, RwLock};
use std::time::{Duration, SystemTime};

use anyhow::Result;
use gannet_core::Scanner;

use crate::models::{ModelFiles, Models};
use crate::status::note;

const POLL: Duration = Duration::from_millis(500);
const POISONED: &str = "nothing panics while it holds this lock";

type Scanners<'m> = [Scanner<'m>; 2];

self_cell::self_cell!(
    /// Models with their scanners. A request keeps the ones that it started with.
    pub struct Ready {
        owner: Models,
        #[not_covariant]
        dependent: Scanners,
    }
);

impl Ready {
    fn load(files: &ModelFiles) -> Result<Arc<Self>> {
        Self::try_new(files.load()?, |models| Ok([models.scanner(false)?, models.scanner(true)?]))
            .map(Arc::new)
    }

    pub fn models(&self) -> &Models {
        self.borrow_owner()
    }

    pub fn scan<R>(&self, explain: bool, work: impl FnOnce(&Scanner) -> R) -> R {
        self.with_dependent(|_, scanners| work(&scanners[usize::from(explain)]))
    }
}

/// The time and length of each file.
type Stamps = Vec<Option<(SystemTime, u64)>>;

fn stamps(files: &ModelFiles) -> Stamps {
    let stamp = |name| std::fs::metadata(name).and_then(|found| Ok((found.modified()?, found.len()))).ok();
    files.names().map(stamp).collect()
}

#[derive(Clone, Default)]
pub struct Reloads {
    pub done: u64,
    pub failed: u64,
    /// Why the last one failed, until one succeeds.
    pub error: Option<String>,
}

pub struct Live {
    files: ModelFiles,
    ready: RwLock<Arc<Ready>>,
    /// Of the files as they were last tried. It is held while they load.
    tried: Mutex<Stamps>,
    reloads: Mutex<Reloads>,
}

impl Live {
    /// Loads the files, and again whenever one has changed and then stayed as it is for a moment.
    pub fn start(files: ModelFiles) -> Result<Arc<Self>> {
        anyhow::ensure!(
            files.names().all(|name| gannet_io::Source::can_reopen(name)),
            "models and lists are read again when they change, so they must be files and not pipes"
        );
        let mut seen = stamps(&files);
        let (ready, tried) = (RwLock::new(Ready::load(&files)?), Mutex::new(seen.clone()));
        let live = Arc::new(Self { files, ready, tried, reloads: Mutex::default() });
        let watched = live.clone();
        std::thread::spawn(move || {
            loop {
                std::thread::sleep(POLL);
                let before = std::mem::replace(&mut seen, stamps(&watched.files));
                if before == seen && seen != *watched.tried.lock().expect(POISONED) {
                    // It has been noted.
                    let _ = watched.reload();
                }
            }
        });
        Ok(live)
    }

    pub fn current(&self) -> Arc<Ready> {
        self.ready.read().expect(POISONED).clone()
    }

    pub fn reloads(&self) -> Reloads {
        self.reloads.lock().expect(POISONED).clone()
    }

    /// Takes all the new files, or none of them.
    pub fn reload(&self) -> Result<()> {
        let mut tried = self.tried.lock().expect(POISONED);
        *tried = stamps(&self.files);
        let kinds =
            |ready: &Ready| ready.models().summaries().iter().map(|model| model.kind).collect::<Vec<_>>();
        let replaced = Ready::load(&self.files).and_then(|ready| {
            anyhow::ensure!(
                kinds(&ready) == kinds(&self.current()),
                "a new model is of another kind than the old"
            );
            Ok(std::mem::replace(&mut *self.ready.write().expect(POISONED), ready))
        });
        let mut reloads = self.reloads.lock().expect(POISONED);
        reloads.error = replaced.as_ref().err().map(|error| format!("{error:#}"));
        *if replaced.is_ok() { &mut reloads.done } else { &mut reloads.failed } += 1;
        note(&match &reloads.error {
            Some(cause) => format!("gannet: the old models and lists stay in use: {cause}"),
            None => "gannet: reloaded the models and lists".into(),
        });
        replaced.map(drop)
    }
}
