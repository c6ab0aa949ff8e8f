//! The one callback, for progress and cancellation.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use crate::error::{Error, Result};

/// How far a call has got. The total grows when a further stage begins.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// Steps finished.
    pub done: usize,
    /// Steps known of.
    pub total: usize,
}

/// A callback that is told of progress, from any thread, and may break to cancel the work.
#[derive(Clone, Default)]
pub struct Monitor(Option<Arc<dyn Fn(Progress) -> ControlFlow<()> + Send + Sync>>);

impl Monitor {
    /// Wraps a callback.
    pub fn new(callback: impl Fn(Progress) -> ControlFlow<()> + Send + Sync + 'static) -> Self {
        Self(Some(Arc::new(callback)))
    }

    pub(crate) fn report(&self, done: usize, total: usize) -> ControlFlow<()> {
        let progress = Progress { done, total: total.max(done) };
        self.0.as_ref().map_or(ControlFlow::Continue(()), |callback| callback(progress))
    }
}

impl std::fmt::Debug for Monitor {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_tuple("Monitor").finish_non_exhaustive()
    }
}

/// Counts steps across threads for a [`Monitor`].
#[derive(Debug, Default)]
pub(crate) struct Tally {
    monitor: Monitor,
    done: AtomicUsize,
    total: AtomicUsize,
}

impl Tally {
    pub fn new(monitor: &Monitor) -> Self {
        Self { monitor: monitor.clone(), ..Self::default() }
    }

    pub fn expect(&self, steps: usize) {
        self.total.fetch_add(steps, Relaxed);
    }

    /// Sets both counts, for work that keeps its own.
    pub fn reach(&self, done: usize, total: usize) -> Result<()> {
        self.done.store(done, Relaxed);
        self.total.store(total, Relaxed);
        self.advance(0)
    }

    pub fn advance(&self, steps: usize) -> Result<()> {
        let done = self.done.fetch_add(steps, Relaxed) + steps;
        let cancelled = self.monitor.report(done, self.total.load(Relaxed)).is_break();
        if cancelled { Err(Error::Cancelled) } else { Ok(()) }
    }
}
