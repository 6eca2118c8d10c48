"""The sidebar. Its first view is four sliders and Bake; everything else is in closed sub-panels."""

from . import clips, main, setup, style, takes, targets

CLASSES = (
    main.LMAIK_PT_main,
    takes.LMAIK_PT_takes,
    style.LMAIK_PT_manner,
    style.LMAIK_PT_presets,
    takes.LMAIK_PT_take,
    targets.LMAIK_PT_targets,
    style.LMAIK_PT_hands,
    clips.LMAIK_PT_restyle,
    clips.LMAIK_PT_poses,
    takes.LMAIK_PT_result,
    setup.LMAIK_PT_bones,
    setup.LMAIK_PT_model,
)
