//! Separation and rank in integer arithmetic.

fn determinant(rows: &[Vec<i128>]) -> i128 {
    let Some((first, rest)) = rows.split_first() else { return 1 };
    dot(first, &orthogonal(rest))
}

/// The vector of cofactors, which is orthogonal to k − 1 rows of length k.
fn orthogonal(rows: &[Vec<i128>]) -> Vec<i128> {
    let cofactor = |k: usize| {
        let minor = Vec::from_iter(rows.iter().map(|row| [&row[..k], &row[k + 1..]].concat()));
        determinant(&minor) * if k.is_multiple_of(2) { 1 } else { -1 }
    };
    (0..=rows.len()).map(cofactor).collect()
}

fn dot(a: &[i128], b: &[i128]) -> i128 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn subsets(rows: &[Vec<i128>], size: usize) -> Vec<Vec<Vec<i128>>> {
    if size == 0 {
        return vec![Vec::new()];
    }
    let ending_at = |last: usize| {
        let earlier = subsets(&rows[..last], size - 1).into_iter();
        earlier.map(move |subset| [subset, vec![rows[last].clone()]].concat())
    };
    (0..rows.len()).flat_map(ending_at).collect()
}

pub fn has_full_rank(rows: &[Vec<i128>], width: usize) -> bool {
    subsets(rows, width).iter().any(|square| determinant(square) != 0)
}

/// Which rows some direction moves to their open side (±1, or 0 for none) while it moves no row to
/// a closed one. With full rank those directions are spanned by extreme rays, each of which is
/// orthogonal to k − 1 rows.
pub fn separated_rows(rows: &[Vec<i128>], sides: &[i128]) -> Vec<bool> {
    let mut separated = vec![false; rows.len()];
    let Some(size) = rows[0].len().checked_sub(1) else { return separated };
    for ray in subsets(rows, size).iter().map(|subset| orthogonal(subset)) {
        for sign in [-1, 1] {
            let changes = Vec::from_iter(rows.iter().map(|row| sign * dot(row, &ray)));
            if changes.iter().zip(sides).all(|(&change, &side)| change == 0 || change * side > 0) {
                separated.iter_mut().zip(changes).for_each(|(row, change)| *row |= change != 0);
            }
        }
    }
    separated
}
