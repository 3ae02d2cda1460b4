"""Map the simulated sample scene and assess the map. Run from a folder with sample_rasters/."""

import twdtw_xr as tw

cube = tw.open_cube("sample_rasters/ndvi")
samples = cube.twdtw.sample("sample_rasters/train.gpkg")

for name, classifier in [
    ("patterns", tw.make_patterns(samples)),
    ("learned", tw.TWDTWClassifier().fit(samples)),
]:
    cube.twdtw.classify(classifier).twdtw.to_geotiff(f"map/{name}", overwrite=True)
    found = tw.assess(tw.open_result(f"map/{name}"), "sample_rasters/validation.gpkg")
    print(f"{name}: overall accuracy {found['overall_accuracy'].item():.1%}")
