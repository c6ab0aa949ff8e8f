//! Projects one point on smaller and smaller ℓ1 balls, which zero its coordinates one by one.

fn main() {
    for radius in [6.0, 4.0, 2.0, 0.5] {
        let mut point = [3.0, -2.0, 0.5];
        let multiplier = prox::project_l1_ball(&mut point, &[1.0; 3], radius);
        println!("radius {radius}: {point:?} (thresholded by {multiplier})");
    }
}
