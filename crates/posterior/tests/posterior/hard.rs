//! Awkward data, on which there must be a sound answer or a typed error.

use glm_loss::{Gamma, Gaussian, Logistic, Loss, Poisson};
use mesim::{Family, Matrix, Stream};
use optim::ErrorCovariance;
use posterior::{Error, Options, Selection};

use crate::{Data, chosen};

const FAMILIES: [(Family, &dyn Loss); 4] = [
    (Family::Binomial, &Logistic),
    (Family::Gaussian { sd: 1.0 }, &Gaussian),
    (Family::Poisson, &Poisson),
    (Family::Gamma { shape: 2.0 }, &Gamma),
];

/// The selection, after checking that all its numbers are finite and in order.
fn sound(
    name: &str,
    data: &Data,
    loss: &dyn Loss,
    prior_factors: Option<&[f64]>,
) -> Option<Selection> {
    let result =
        data.select(loss, &Options { prior_factors, tolerance: Some(0.1), ..Options::default() });
    if let Err(Error::ConstantResponse { .. } | Error::AllError { .. }) = result {
        return None;
    }
    let selection = result.unwrap_or_else(|error| panic!("{name}, {}: {error}", loss.name()));
    let text = format!("{selection:?}");
    assert!(!text.contains("NaN") && !text.contains("inf"), "{name}, {}: {text}", loss.name());
    for estimate in
        selection.effects.iter().map(|effect| effect.estimate).chain(selection.intercept)
    {
        assert!(
            estimate.lower <= estimate.median && estimate.median <= estimate.upper,
            "{name}: {text}"
        );
    }
    Some(selection)
}

impl Data {
    /// Appends an exact column.
    fn with_column(mut self, value: impl Fn(&Self, usize) -> f64) -> Self {
        let (rows, columns) = (self.response.len(), self.readings.cols());
        let values =
            self.readings.as_slice().iter().copied().chain((0..rows).map(|row| value(&self, row)));
        self.readings = Matrix::from_column_major(rows, columns + 1, values.collect()).unwrap();
        let weights = vec![1.0 / rows as f64; rows];
        let variances = (0..columns).map(|j| self.error.mean_variance(j, &weights)).chain([0.0]);
        self.error = ErrorCovariance::diagonal(&Vec::from_iter(variances)).unwrap();
        self
    }
}

fn each_case(mut check: impl FnMut(Family, &dyn Loss, f64)) {
    for (family, loss) in FAMILIES {
        [0.0, 0.2].into_iter().for_each(|variance| check(family, loss, variance));
    }
}

#[test]
fn few_rows() {
    each_case(|family, loss, variance| {
        for shape in [(6, 1), (6, 40), (12, 5), (30, 300)] {
            sound(
                "few rows",
                &Data::new(shape, 0.5, variance * 0.2, &[(0, 2.0)], family),
                loss,
                None,
            );
        }
    });
}

#[test]
fn no_columns_or_only_constant_ones() {
    each_case(|family, loss, _| {
        let mut data = Data::new((30, 1), 0.0, 0.0, &[], family);
        data.readings = Matrix::from_column_major(30, 0, Vec::new()).unwrap();
        data.error = ErrorCovariance::scalar(0, 0.0).unwrap();
        assert!(sound("no columns", &data, loss, None).unwrap().effects.is_empty());
        let data = data.with_column(|_, _| 0.1);
        assert_eq!(sound("constant", &data, loss, Some(&[0.0])).unwrap().probabilities, [0.0]);
    });
}

#[test]
fn duplicates_and_rare_indicators() {
    each_case(|family, loss, variance| {
        let data = Data::new((150, 3), 0.5, variance, &[(0, 1.0)], family)
            .with_column(|data, row| data.readings.column(0)[row])
            .with_column(|_, row| f64::from(row == 0))
            .with_column(|_, row| f64::from(row == 0))
            .with_column(|_, _| 3.0);
        sound("duplicates", &data, loss, None);
        sound("duplicates", &data, loss, Some(&[0.0; 7]));
    });
}

#[test]
fn a_separating_column_is_chosen() {
    for (rows, variance) in [(20, 0.0), (200, 0.2)] {
        let data = || Data::new((rows, 4), 0.0, variance, &[], Family::Binomial);
        let exactly = data().with_column(|data, row| data.response[row]);
        let mut by_sign = data();
        by_sign.response = by_sign.readings.column(0).iter().map(|&x| f64::from(x > 0.0)).collect();
        let one_way = data().with_column(|data, row| data.response[row] * f64::from(row % 4 > 0));
        for (data, column) in [(exactly, 4), (by_sign, 0), (one_way, 4)] {
            assert!(
                sound("separation", &data, &Logistic, None).unwrap().probabilities[column] > 0.5
            );
            sound("separation", &data, &Logistic, Some(&vec![0.0; data.readings.cols()]));
        }
    }
}

#[test]
fn a_perfect_gaussian_fit_is_found() {
    for (shape, variance) in [((8, 3), 0.0), ((100, 20), 0.0), ((100, 400), 0.0), ((3000, 5), 0.2)]
    {
        let mut data = Data::new(shape, 0.5, variance, &[], Family::Binomial);
        let [first, third] = [0, 2].map(|column| data.readings.column(column));
        data.response = first.iter().zip(third).map(|(a, b)| 1e6 + 3.0 * a - b).collect();
        let selection = sound("perfect", &data, &Gaussian, None).unwrap();
        assert!(variance > 0.0 || chosen(&selection) == [0, 2]);
    }
}

#[test]
fn huge_counts_and_offsets() {
    for (level, variance, has_offset) in [
        (8.0, 0.0, false),
        (20.0, 0.0, false),
        (20.0, 0.2, false),
        (20.0, 0.2, true),
        (20.0, 0.0, true),
    ] {
        let mut data = Data::new((300, 10), 0.5, variance, &[], Family::Poisson);
        let rng = &mut Stream::new(6, 0);
        let offset = Vec::from_iter((0..300).map(|_| 2.0 * f64::from(has_offset) * rng.normal()));
        let count = |(x, offset): (&f64, &f64)| {
            let mean = (level + x + offset).exp();
            (mean + mean.sqrt() * rng.normal()).round()
        };
        data.response = data.truth.column(3).iter().zip(&offset).map(count).collect();
        data.offset = Some(offset.iter().map(|offset| offset - 100.0).collect());
        let selection = sound("counts", &data, &Poisson, None).unwrap();
        assert!((selection.coefficients().get(3) - 1.0).abs() < 0.15);
    }
    each_case(|family, loss, variance| {
        let mut data = Data::new((100, 5), 0.5, variance, &[(0, 1.0)], family);
        data.offset = Some((0..100).map(|row| f64::from(row % 7) * 3.0 + 40.0).collect());
        sound("wrong offset", &data, loss, None);
    });
}

#[test]
fn counts_that_rounding_would_swamp_are_refused() {
    let mut data = Data::new((50, 2), 0.0, 0.0, &[], Family::Poisson);
    data.response[7] = 1e15;
    let result = data.select(&Poisson, &Options::default());
    assert_eq!(result, Err(Error::Rounding { row: 7, value: 1e15 }));
}

#[test]
fn very_strong_effects_in_many_rows() {
    for ((family, loss), size) in FAMILIES.into_iter().zip([8.0, 8.0, 2.0]) {
        let data = Data::new((50_000, 4), 0.5, 0.0, &[(1, size), (3, -0.5 * size)], family);
        let selection = sound("strong", &data, loss, None).unwrap();
        assert_eq!(chosen(&selection), [1, 3]);
        assert!((selection.coefficients().get(1) / size - 1.0).abs() < 0.05);
    }
}
