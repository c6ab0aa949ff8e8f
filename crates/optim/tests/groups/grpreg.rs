//! The stored fits of grpreg.

use optim::Glm;

use super::*;

#[test]
fn paths_match_grpreg() {
    let numbers =
        |fields: &[&str]| Vec::from_iter(fields.iter().map(|x| x.parse::<f64>().unwrap()));
    let lines = |text: &'static str| text.lines().map(|line| Vec::from_iter(line.split(',')));
    let rows = Vec::from_iter(lines(include_str!("../data/terms.csv")).map(|row| numbers(&row)));
    let column = |j: usize| Vec::from_iter(rows.iter().map(|row| row[j]));
    let design = Design::new(rows.len(), (0..12).map(column).map(stored).collect()).unwrap();
    let groups = [0..3, 3..6, 6..8, 8..10]
        .map(|columns| ColumnGroup { columns: columns.collect(), brings: Vec::new() });

    let fits = Vec::from_iter(lines(include_str!("../data/grpreg.csv")));
    assert_eq!(fits.len(), 48);
    for fit in fits.chunk_by(|a, b| a[..4] == b[..4]) {
        let case = &fit[0][..4];
        let index = ["gaussian", "binomial", "poisson"].iter().position(|&name| name == case[0]);
        let (y, parameters) = (column(12 + index.unwrap()), numbers(&case[2..]));
        let penalty: &dyn Penalty = match case[1] {
            "grMCP" => &Mcp::new(parameters[1]).unwrap(),
            "grSCAD" => &Scad::new(parameters[1]).unwrap(),
            // For a binary response, grpreg multiplies the ridge by the greatest curvature, ¼.
            _ => &ElasticNet::new(parameters[0]).unwrap().in_units_of(4.0).unwrap(),
        };
        let sample = Sample::new(&design, Rows { response: &y, ..Rows::default() }, true).unwrap();
        let weights = PenaltyWeights::equal(&sample).with_groups(&sample, &groups).unwrap();
        let mut objective = Glm::new(&sample, family(index.unwrap()).1, None).unwrap();
        let mut path = Path::new(&mut objective, penalty, &weights, TOLERANCE).unwrap();
        assert!((path.lambda_max() / numbers(&fit[0][4..])[0] - 1.0).abs() < 1e-4, "{case:?}");
        for theirs in fit.iter().map(|line| numbers(&line[4..])) {
            let ours = path.advance(Level::lambda(theirs[0])).unwrap().coefficients(&sample);
            let ours = [ours.intercept].into_iter().chain((0..12).map(|j| ours.get(j)));
            for (ours, theirs) in ours.zip(&theirs[1..]) {
                assert!((ours - theirs).abs() < 1e-6, "{case:?}: {ours} against {theirs}");
            }
        }
    }
}
