"""One model for each district, against one merged model.

Run it from a folder that holds sample_rasters/. The simulated districts sow at different times.
"""

import twdtw_xr as tw

cube = tw.open_cube("sample_rasters/ndvi")
train = cube.twdtw.sample("sample_rasters/train.gpkg")
validation = cube.twdtw.sample("sample_rasters/validation.gpkg")
merged = tw.TWDTWClassifier().fit(train)

print(f"{'district':10}{'samples':>8}{'own model':>11}{'merged':>8}{'others only':>13}")
for district, test in validation.groupby("district"):
    inside = train["district"] == district
    own = tw.TWDTWClassifier().fit(train[inside])
    others = tw.TWDTWClassifier().fit(train[~inside])
    print(
        f"{district:10}{int(inside.sum()):8}"
        f"{own.score(test):11.1%}{merged.score(test):8.1%}{others.score(test):13.1%}"
    )
