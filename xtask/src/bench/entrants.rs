//! Everyone who is timed: one column of a table each.

use undilute::{Family, Options, Penalty, Ties};

use super::THREADS;
use super::case::{Case, Source};
use super::install::Package;

#[derive(Clone, Copy)]
pub struct Entrant {
    pub title: &'static str,
    pub engine: Engine,
    pub applies: fn(&Case) -> bool,
}

#[derive(Clone, Copy)]
pub enum Engine {
    /// The Rust library, with this change to the task's options.
    Undilute(fn(&mut Options)),
    /// The Rust library, with this share of the covariates blanked at random.
    WithBlanks(f64),
    Peer(Peer),
}

#[derive(Clone, Copy)]
pub struct Peer {
    pub package: Package,
    /// A function in `benches/peers/solvers.py` or `solvers.R`.
    pub solver: &'static str,
    /// In the package's own terms; zero where the solver is given none.
    pub tolerance: f64,
    /// The thread counts to try. The fastest is reported.
    pub threads: &'static [usize],
}

pub const UNDILUTE: Entrant =
    Entrant { title: "Undilute", engine: Engine::Undilute(|_| ()), applies: |_| true };
pub const IGNORING_SUBJECTS: Entrant = Entrant {
    title: "Undilute, plain lasso",
    engine: Engine::Undilute(|options| options.group = None),
    ..UNDILUTE
};
pub const WITH_BLANKS: Entrant =
    Entrant { title: "Undilute, 10% blank", engine: Engine::WithBlanks(0.1), ..UNDILUTE };
pub const PYTHON_FORTRAN: Entrant = peer("Python, F order", Package::Binding, "binding_fortran");
pub const PYTHON_C: Entrant = peer("Python, C order", Package::Binding, "binding_c");
pub const R_BINDING: Entrant = peer("R", Package::RBinding, "binding");

pub const GLMNET: Entrant = peer("glmnet", Package::Glmnet, "glmnet_path")
    .only(|case| is_convex(case) && case.ties == Ties::Breslow)
    .at(1e-7);
pub const GLMNET_TIGHT: Entrant = GLMNET.titled("glmnet, tight").at(1e-10);
// A second thread can slow adelie down on a small problem.
pub const ADELIE: Entrant =
    peer("adelie", Package::Adelie, "adelie_path").only(is_convex).at(1e-7).on(&[1, THREADS]);
pub const ADELIE_TIGHT: Entrant = ADELIE.titled("adelie, tight").at(1e-10);
// scikit-learn bounds the duality gap, and skglm the gradient, both by 1e-4 by default. glmnet's
// figures bound a squared step, and would ask far more of them than of it.
pub const SKLEARN: Entrant = peer("scikit-learn", Package::Sklearn, "sklearn_path")
    .only(|case| is_gaussian(case) && is_convex(case) && !is_wide_and_dense(case))
    .at(1e-4);
pub const SKLEARN_TIGHT: Entrant = SKLEARN.titled("scikit-learn, tight").at(1e-6);
pub const SKGLM: Entrant = peer("skglm", Package::Skglm, "skglm_path").only(is_gaussian).at(1e-4);
pub const SKGLM_TIGHT: Entrant = SKGLM.titled("skglm, tight").at(1e-6);
pub const SKLEARN_LARS: Entrant = peer("scikit-learn LARS", Package::Sklearn, "sklearn_lars_path")
    .only(|case| is_gaussian(case) && case.penalty == Penalty::Lasso && !case.is_sparse());

pub const CV_GLMNET: Entrant = peer("cv.glmnet", Package::Glmnet, "glmnet_cv").on(&[1]);
pub const CV_GLMNET_PARALLEL: Entrant = CV_GLMNET.titled("cv.glmnet, parallel").on(&[THREADS]);
pub const GLMNET_SEARCH: Entrant =
    peer("glmnet", Package::Glmnet, "glmnet_adaptive").on(&[1, THREADS]);
pub const SKLEARN_KNOTS: Entrant = peer("scikit-learn", Package::Sklearn, "sklearn_lars_knots");
pub const LARS_KNOTS: Entrant = peer("R's lars", Package::Lars, "lars_knots");
pub const DCOR: Entrant = peer("dcor", Package::Dcor, "dcor_scores");
pub const LME4: Entrant = peer("lme4", Package::Lme4, "lme4_fit");
pub const GLMER: Entrant = peer("glmer", Package::Lme4, "glmer_fit");
pub const GLMER_QUADRATURE: Entrant = peer("glmer, 25 nodes", Package::Lme4, "glmer_quadrature");
pub const GLMER_NARROW: Entrant =
    peer("one glmer fit of 20 columns", Package::Lme4, "glmer_narrow");
pub const COXPH: Entrant = peer("coxph", Package::Survival, "coxph_fit");
pub const GRPREG: Entrant = peer("grpreg", Package::Grpreg, "grpreg_path");
pub const MICE: Entrant = peer("mice", Package::Mice, "mice_fit");

fn is_gaussian(case: &Case) -> bool {
    matches!(case.family, Family::Gaussian)
}

/// Here scikit-learn's coordinate descent, which has no working set, is far behind glmnet's.
fn is_wide_and_dense(case: &Case) -> bool {
    let wide = matches!(&case.source, Source::Simulated(simulation) if simulation.cols >= 5_000);
    wide && !case.is_sparse()
}

fn is_convex(case: &Case) -> bool {
    !matches!(case.penalty, Penalty::Scad | Penalty::Mcp)
}

const fn peer(title: &'static str, package: Package, solver: &'static str) -> Entrant {
    let peer = Peer { package, solver, tolerance: 0.0, threads: &[THREADS] };
    Entrant { title, engine: Engine::Peer(peer), applies: |_| true }
}

impl Entrant {
    const fn titled(self, title: &'static str) -> Self {
        Self { title, ..self }
    }

    const fn only(self, applies: fn(&Case) -> bool) -> Self {
        Self { applies, ..self }
    }

    const fn at(mut self, tolerance: f64) -> Self {
        if let Engine::Peer(peer) = &mut self.engine {
            peer.tolerance = tolerance;
        }
        self
    }

    const fn on(mut self, threads: &'static [usize]) -> Self {
        if let Engine::Peer(peer) = &mut self.engine {
            peer.threads = threads;
        }
        self
    }
}
