//! The tables for Cox regression, groups of columns, and mixed models of binary and count outcomes.

use undilute::Family::{self, Binomial, Cox, Poisson};
use undilute::Ties::{self, Breslow, Efron};

use super::case::{Case, Group};
use super::entrants::*;
use super::groups::{CV_RATIOS, both_families, case, gain, path_group};
use super::problem::Task;
use super::simulate::{Layout, Simulation, VISITS};

/// The distinct times in heavily tied data, as from yearly follow-up.
const FEW_TIMES: usize = 20;
const FIRST_COEFFICIENT: &str = "the first coefficient";

pub fn all() -> Vec<Group> {
    cox().into_iter().chain([column_groups()]).chain(mixed()).collect()
}

fn cox() -> [Group; 4] {
    let untied = |task, rows, cols| case(task, Simulation::new(rows, cols), Cox, "");
    let tied = |task, rows, cols, ties: Ties| {
        let design = Simulation { distinct_times: Some(FEW_TIMES), ..Simulation::new(rows, cols) };
        Case { ties, ..case(task, design, Cox, &format!("{FEW_TIMES} times, {ties}")) }
    };
    let paths = vec![
        untied(Task::Path, 200, 1_000),
        untied(Task::Path, 500, 5_000),
        untied(Task::Path, 500, 50),
        untied(Task::Path, 20_000, 100),
        tied(Task::Path, 500, 2_000, Breslow),
        tied(Task::Path, 20_000, 100, Breslow),
        tied(Task::Path, 20_000, 100, Efron),
    ];
    let validated = vec![
        untied(Task::CrossValidation, 200, 1_000),
        untied(Task::CrossValidation, 5_000, 100),
        tied(Task::CrossValidation, 5_000, 100, Breslow),
    ];
    let fits = [(500, 10), (20_000, 20), (5_000, 100), (1_000_000, 10)]
        .map(|(rows, cols)| Case { ties: Efron, ..untied(Task::Unpenalised, rows, cols) });
    let long = [10_000, 100_000, 1_000_000].map(|rows| untied(Task::Path, rows, 20));
    [
        Group {
            ratios: const { &[gain("gain", &[GLMNET, ADELIE])] },
            limit: 12.0,
            ..path_group("cox-paths", "Lasso paths for Cox regression", paths)
        },
        Group {
            ratios: CV_RATIOS,
            limit: 25.0,
            ..path_group("cox-cv", "Ten-fold cross-validation for Cox regression", validated)
        },
        Group {
            name: "cox-fit",
            title: "Unpenalised Cox regression",
            quality: FIRST_COEFFICIENT,
            ratios: const { &[gain("gain", &[COXPH])] },
            limit: 40.0,
            cases: fits.into_iter().chain([tied(Task::Unpenalised, 20_000, 20, Efron)]).collect(),
        },
        Group { ratios: &[], ..path_group("cox-rows", "Cox paths on ever more rows", long.into()) },
    ]
}

fn column_groups() -> Group {
    let pair = |(rows, cols, group_size)| {
        let remark = format!("groups of {group_size}");
        let cases = both_families(Task::Path, vec![(Simulation::new(rows, cols), &remark)]);
        cases.into_iter().map(move |case| Case { group_size, ..case })
    };
    let cases = [(200, 1_000, 5), (1_000, 10_000, 10), (20_000, 300, 3)].into_iter().flat_map(pair);
    Group {
        ratios: const { &[gain("gain", &[ADELIE, GRPREG])] },
        ..path_group("group-paths", "Group lasso paths, to 5% of the largest λ", cases.collect())
    }
}

fn mixed() -> [Group; 3] {
    let panel = |task, family: Family, subjects: usize, cols| {
        let layout = Layout::Longitudinal { uneven: false };
        let design = Simulation { layout, effects: 5, ..Simulation::new(subjects * VISITS, cols) };
        case(task, design, family, &format!("{VISITS} rows a subject"))
    };
    let fits = [(Binomial, 100, 5), (Binomial, 100, 20), (Binomial, 1_000, 10), (Poisson, 300, 10)]
        .map(|(family, subjects, cols)| panel(Task::Unpenalised, family, subjects, cols));
    let paths = [(Binomial, 100, 200), (Poisson, 100, 200), (Binomial, 500, 20)]
        .map(|(family, subjects, cols)| panel(Task::MixedPath, family, subjects, cols));
    let long =
        [1_000, 10_000, 100_000].map(|subjects| panel(Task::Unpenalised, Binomial, subjects, 10));
    [
        Group {
            name: "glmm-fit",
            title: "Unpenalised logistic and Poisson models with a random intercept",
            quality: FIRST_COEFFICIENT,
            ratios: const {
                &[
                    gain("gain on default", &[GLMER]),
                    gain("gain on quadrature", &[GLMER_QUADRATURE]),
                ]
            },
            limit: 30.0,
            cases: fits.into(),
        },
        Group {
            name: "glmm-path",
            title: "Logistic and Poisson lasso paths with a random intercept",
            quality: "the non-zeros at the last point",
            ratios: const { &[gain("gain", &[GLMER_NARROW])] },
            limit: 40.0,
            cases: paths.into(),
        },
        Group {
            name: "glmm-subjects",
            title: "Unpenalised logistic models with a random intercept, on ever more subjects",
            quality: FIRST_COEFFICIENT,
            ratios: &[],
            limit: 30.0,
            cases: long.into(),
        },
    ]
}
