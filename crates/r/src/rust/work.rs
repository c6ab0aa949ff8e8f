//! Running the library on other threads, while R's own listens for Ctrl-C.

use std::cell::RefCell;
use std::mem::ManuallyDrop;
use std::ops::ControlFlow;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use extendr_api::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
use undilute::Monitor;

use crate::Outcome;
use crate::convert::{field, read};

/// Short enough to feel immediate, and long enough to cost nothing.
const LISTENING_INTERVAL: Duration = Duration::from_millis(50);

/// Runs `work` on as many `threads` as `control` asks for, until its function `interrupted` says so.
pub fn run<T: Send>(
    control: &List,
    work: impl FnOnce(Monitor) -> undilute::Result<T> + Send,
) -> Outcome<T> {
    let pool = pool(read(field(control, "threads")?)?)?;
    let interrupted = field(control, "interrupted")?;
    let cancelled = Arc::new(AtomicBool::new(false));
    let flag = cancelled.clone();
    let monitor = Monitor::new(move |_| match flag.load(Relaxed) {
        true => ControlFlow::Break(()),
        false => ControlFlow::Continue(()),
    });
    let (sender, receiver) = channel();
    // The scope outlasts an interrupt, because the work borrows R's vectors. It passes on a panic.
    pool.in_place_scope(|scope| {
        scope.spawn(move |_| drop(sender.send(work(monitor))));
        loop {
            match receiver.recv_timeout(LISTENING_INTERVAL) {
                Err(RecvTimeoutError::Timeout) => {
                    if interrupted.call(pairlist!()).ok().and_then(|it| it.as_bool()) != Some(false)
                    {
                        cancelled.store(true, Relaxed);
                        return Err(undilute::Error::Cancelled.into());
                    }
                }
                result => return Ok(result??),
            }
        }
    })
}

/// The threads of the last call, which the next one reuses if it asks for as many.
struct Kept {
    process: u32,
    threads: Option<usize>,
    pool: Rc<ThreadPool>,
}

fn pool(threads: Option<usize>) -> Outcome<Rc<ThreadPool>> {
    thread_local! {
        static KEPT: RefCell<Option<ManuallyDrop<Kept>>> = const { RefCell::new(None) };
    }
    let process = std::process::id();
    // A forked child, as of `mclapply`, inherits a pool without its threads, and must not touch it.
    let own = KEPT.take().filter(|kept| kept.process == process).map(ManuallyDrop::into_inner);
    let pool = match own.filter(|kept| kept.threads == threads) {
        Some(kept) => kept.pool,
        None => Rc::new(ThreadPoolBuilder::new().num_threads(threads.unwrap_or(0)).build()?),
    };
    KEPT.set(Some(ManuallyDrop::new(Kept { process, threads, pool: pool.clone() })));
    Ok(pool)
}
