//! Criterion benchmarks of whole paths, through the public `fit`: `cargo bench -p benches`.

use criterion::{Criterion, SamplingMode, Throughput, criterion_group, criterion_main};
use undilute::mesim::{self, Covariates, ErrorVariance, Family, Matrix, Stream};
use undilute::{Fit, MeasurementError, Options, Table, Tune};

const ERROR_VARIANCE: f64 = 0.2;

struct Data {
    x: Matrix,
    y: Vec<f64>,
}

impl Data {
    /// Noisy readings of AR(1) columns, five of which have effects of alternating sign.
    fn draw(rows: usize, cols: usize, family: Family) -> mesim::Result<Self> {
        let rng = &mut Stream::new(1, 0);
        let exact = Covariates::Ar1 { correlation: 0.5 }.sample(rows, cols, rng)?;
        let effects = (0..cols).step_by(cols / 5).zip([1.0, -1.0, 1.0, -1.0, 1.0]);
        let eta = exact.linear_predictor(0.0, &mesim::coefficients(cols, effects)?)?;
        let y = family.sample(&eta, rng)?;
        Ok(Self { x: ErrorVariance::Scalar(ERROR_VARIANCE).add_to(&exact, rng)?, y })
    }

    fn fit(&self, options: &Options) -> undilute::Result<Fit> {
        let covariates = Table::from_column_major(self.x.as_slice(), self.x.rows())?;
        undilute::fit(&covariates.with("y", &self.y[..])?, "y", options)
    }
}

/// Times a path at each shape. Throughput counts matrix entries, so it is level where time is
/// linear in the data.
fn time_paths(
    criterion: &mut Criterion,
    name: &str,
    family: Family,
    shapes: &[(usize, usize)],
    options: impl Fn(&Data) -> Options,
) {
    let mut group = criterion.benchmark_group(name);
    group.sample_size(10).sampling_mode(SamplingMode::Flat);
    for &(rows, cols) in shapes {
        // Made on first use, so that a shape which is filtered out costs nothing.
        let mut input = None;
        group.throughput(Throughput::Elements((rows * cols) as u64));
        group.bench_function(format!("{rows}x{cols}"), |bencher| {
            let (data, options) = input.get_or_insert_with(|| {
                let data = Data::draw(rows, cols, family).expect("the design is valid");
                let options = options(&data);
                (data, options)
            });
            bencher.iter(|| {
                let fit = data.fit(options).expect("the path has a solution");
                assert!(fit.stopped.is_none(), "the path ends early");
                fit
            });
        });
    }
    group.finish();
}

fn whole_path() -> Options {
    Options { tune: Some(Tune::None), ..Options::default() }
}

fn corrected_paths(criterion: &mut Criterion) {
    let shapes = [(200, 1_000), (1_000, 10_000), (1_000, 100_000)];
    time_paths(criterion, "corrected", Family::Binomial, &shapes, |data| {
        // The default radii take a cross-validation to find, which is no part of the path.
        let options = Options { error: MeasurementError::variance(ERROR_VARIANCE), ..whole_path() };
        let path = data.fit(&options).expect("the path has a solution").path;
        assert_eq!(path.len(), 39, "the path ends early");
        Options { radius: path.iter().map(|point| point.level.radius).collect(), ..options }
    });
}

fn plain_paths(criterion: &mut Criterion) {
    let shapes = [(200, 1_000), (1_000, 10_000), (200, 100_000), (10_000, 200)];
    let families = [("gaussian", Family::Gaussian { sd: 1.0 }), ("logistic", Family::Binomial)];
    for (name, family) in families {
        time_paths(criterion, name, family, &shapes, |_| whole_path());
    }
}

criterion_group!(paths, corrected_paths, plain_paths);
criterion_main!(paths);
