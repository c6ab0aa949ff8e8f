//! Running the library without the GIL, while the calling thread listens for Ctrl-C.

use std::any::Any;
use std::ops::ControlFlow;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
use undilute::Monitor;

use crate::value_error;

const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);

/// Runs `work` on the thread pool. Its monitor cancels it if a signal handler raises.
///
/// Only Python's main thread receives signals, so the caller waits instead of joining in.
pub fn run<T: Send>(
    py: Python,
    work: impl FnOnce(Monitor) -> undilute::Result<T> + Send,
) -> PyResult<T> {
    let pool = pool(py)?;
    let cancelled = Arc::new(AtomicBool::new(false));
    let monitor = cancelling(cancelled.clone());
    py.detach(|| {
        let (sender, receiver) = channel();
        // The scope outlasts an interrupt, because the work borrows Python's arrays.
        pool.in_place_scope(|scope| {
            scope.spawn(move |_| {
                drop(sender.send(catch_unwind(AssertUnwindSafe(|| work(monitor)))));
            });
            loop {
                match receiver.recv_timeout(SIGNAL_INTERVAL) {
                    Ok(outcome) => return outcome.map_err(internal_error)?.map_err(value_error),
                    Err(RecvTimeoutError::Timeout) => Python::attach(|py| py.check_signals())
                        .inspect_err(|_| cancelled.store(true, Relaxed))?,
                    Err(lost) => return Err(PyRuntimeError::new_err(lost.to_string())),
                }
            }
        })
    })
}

fn cancelling(flag: Arc<AtomicBool>) -> Monitor {
    Monitor::new(move |_| {
        if flag.load(Relaxed) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    })
}

/// This process's pool. A forked child inherits a pool but not its threads, so it needs its own.
///
/// The caller holds the GIL, so no fork from Python can find the lock taken.
fn pool(_: Python) -> PyResult<&'static ThreadPool> {
    static POOL: Mutex<Option<(u32, &ThreadPool)>> = Mutex::new(None);
    let mut owned = POOL.lock().unwrap_or_else(PoisonError::into_inner);
    let process = std::process::id();
    if let Some((_, pool)) = owned.filter(|&(owner, _)| owner == process) {
        return Ok(pool);
    }
    let pool = ThreadPoolBuilder::new()
        .num_threads(thread_limit().unwrap_or(0))
        .build()
        .map_err(|error| PyRuntimeError::new_err(format!("cannot start threads: {error}")))?;
    Ok(owned.insert((process, Box::leak(Box::new(pool)))).1)
}

/// The number of threads that the environment asks for. joblib shares the cores among its workers
/// through OpenMP's variable, which may list a number for each depth of nesting.
fn thread_limit() -> Option<usize> {
    let read = |name| std::env::var(name).ok()?.split(',').next()?.trim().parse().ok();
    ["RAYON_NUM_THREADS", "OMP_NUM_THREADS"].into_iter().find_map(read)
}

fn internal_error(panic: Box<dyn Any + Send>) -> PyErr {
    let text = panic.downcast_ref::<String>().map(String::as_str);
    let message = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no message");
    PyRuntimeError::new_err(format!("this is a bug in undilute: {message}"))
}
