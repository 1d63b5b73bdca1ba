frit_add_floor(frit_cluster JOIN analysis+raising)
target_link_libraries(frit_cluster PUBLIC frit_codegen)
