include("${CMAKE_CURRENT_LIST_DIR}/frit-targets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/FritAddModel.cmake")
